"""The grammar of questions, which count or measure what a phrase names."""
