"""Who chooses the next action: a fixed script, or a vision-language model."""
