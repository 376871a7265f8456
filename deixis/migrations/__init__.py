"""All the code that opens what an earlier release stored."""
