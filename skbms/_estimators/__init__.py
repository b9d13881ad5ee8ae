"""The estimators that users call, and the predictive methods that they share."""
