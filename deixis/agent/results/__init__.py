"""Ends a query: its confidence, its reasons, its result, and what is saved for a replay."""
