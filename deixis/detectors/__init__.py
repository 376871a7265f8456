"""The ways of finding candidates for a noun, and the choice of one way for each noun."""
