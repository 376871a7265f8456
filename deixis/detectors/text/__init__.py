"""Detection from a noun alone."""
