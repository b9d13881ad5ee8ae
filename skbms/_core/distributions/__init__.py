"""Predictive distributions, from the outputs of posterior draws."""
