"""How a numeric target was recorded, and the scale on which to model it."""
