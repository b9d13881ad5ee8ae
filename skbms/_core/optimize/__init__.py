"""Best-fitting weights, by local search and by evolution."""
