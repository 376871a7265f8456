"""Compiles English to a program, with no model."""

from deixis.grammar.phrases import Declined
from deixis.grammar.reading import Reading, check_phrase, read, read_phrase, stated_gsd

__all__ = ["Declined", "Reading", "check_phrase", "read", "read_phrase", "stated_gsd"]
