"""Telling a slip of the keys from another word."""

from collections.abc import Container
from functools import cache


@cache
def _dictionary() -> Container[str]:
    from spellchecker import SpellChecker  # Only a word that might be a slip needs it.

    return SpellChecker("en").word_frequency.dictionary


def is_english(word: str) -> bool:
    """Whether a word is in the dictionary. Such a word is never respelt into another."""
    return word in _dictionary()


def one_slip(typed: str, word: str) -> bool:
    """Whether one letter dropped, added, changed or swapped, past the first, makes one the other."""
    if typed == word or abs(len(typed) - len(word)) > 1 or typed[:1] != word[:1]:
        return False
    at = next((i for i, (a, b) in enumerate(zip(typed, word, strict=False)) if a != b), min(len(typed), len(word)))
    a, b = typed[at:], word[at:]
    return a[1:] == b or a == b[1:] or a[1:] == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
