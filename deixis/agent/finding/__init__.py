"""Brings objects into a query: their finds, their outlines, and the scene that a program sees."""
