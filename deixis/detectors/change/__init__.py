"""Compares two dates, with any of the other detectors."""
