"""Pickles: their format, and the migrations from earlier ones."""
