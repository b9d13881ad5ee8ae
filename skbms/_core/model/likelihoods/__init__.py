"""One file for each likelihood. `protocol` says what one must provide."""
