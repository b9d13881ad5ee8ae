"""Turning the columns of X into the features that a network sees."""
