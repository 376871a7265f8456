"""Queries that have an earlier image."""
