"""The training rows: their weights, and how they relate to each other."""
