"""Detection from a few labelled objects."""
