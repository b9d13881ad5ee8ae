"""What a forecast adds to the posterior: trends, the training domain, and related errors."""
