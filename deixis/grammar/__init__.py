"""Compiles English to a program, with no model."""

from deixis.grammar.reading import Reading, check_phrase, read, read_phrase, stated_gsd
from deixis.grammar.refusals import Declined

__all__ = ["Declined", "Reading", "check_phrase", "read", "read_phrase", "stated_gsd"]
