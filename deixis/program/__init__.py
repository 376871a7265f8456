"""The spatial language: its tree, its text form and its checker."""
