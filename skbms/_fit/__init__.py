"""A fit from start to finish: its plan, the weight of its rows, and its result."""
