"""Nouns: a thesaurus, and which of a detector's labels a noun names."""
