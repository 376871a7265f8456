"""Scoring: the readers of data sets, their metrics, and the reports of an eval."""
