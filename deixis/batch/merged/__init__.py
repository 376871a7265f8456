"""The tables and layers of all a batch's images together."""
