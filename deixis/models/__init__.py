"""Adapters for the models, behind the protocols in `protocols.py`, with their loading and their cache."""
