"""Fitting the model of how errors go together, once the network has been fitted."""
