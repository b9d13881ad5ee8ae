"""What is fitted: a network, its prior, a likelihood and the rows."""
