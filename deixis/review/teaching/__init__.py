"""What verdicts teach about the objects that nobody has judged."""
