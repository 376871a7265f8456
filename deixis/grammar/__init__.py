"""Compiles English to a program, with no model."""

from deixis.grammar.reading import Reading, check_phrase, read, read_phrase, stated_gsd
from deixis.grammar.refusals import Declined, Unhonoured

__all__ = ["Declined", "Reading", "Unhonoured", "check_phrase", "read", "read_phrase", "stated_gsd"]
