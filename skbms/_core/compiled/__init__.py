"""Compiling, vector arithmetic, and the loops of a network."""
