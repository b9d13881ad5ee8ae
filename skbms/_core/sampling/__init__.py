"""Drawing from the posterior, and measuring the evidence."""
