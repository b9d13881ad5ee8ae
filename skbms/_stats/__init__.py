"""Small statistical tools on plain arrays."""
