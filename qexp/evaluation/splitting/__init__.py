"""Which rows train, which choose and which test."""
