"""The typed calls that a policy can make. They hold no state and record nothing."""
