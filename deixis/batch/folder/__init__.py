"""A run's folder: what it holds, which run it belongs to, and which of its records still count."""
