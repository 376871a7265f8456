"""The loop: a session of typed steps, the policies that drive it, and the ladder."""
