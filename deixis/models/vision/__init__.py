"""The models that encode and segment pictures."""
