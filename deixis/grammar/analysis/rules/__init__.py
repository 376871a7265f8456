"""The rules of the strict grammar. Those of one symbol are tried in the order in which they are imported."""
