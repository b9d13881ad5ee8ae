"""One file for each likelihood. `seam` says what one must provide."""
