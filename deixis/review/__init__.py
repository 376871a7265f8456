"""The review: sheets for a judge, which one to ask next, what the verdicts teach, and estimates from a sample."""
