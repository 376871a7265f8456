"""Rewrites some ways of speaking into the plainer ones that the rest of the grammar reads.

Each rule takes the tokens, joined by single spaces, and gives them back changed or as they were.
"""

import re
from collections.abc import Iterable

from deixis.grammar import lexicon as lex
from deixis.vocabulary.nouns import MEANINGS, is_person, key, singular


def _one_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


_NUMBER = rf"(?:\d{{1,3}}|{_one_of(set(lex.COUNTS) - {'both', 'pair', 'couple'})})"
_ORDINAL = rf"(?:\d{{1,3}}(?:st|nd|rd|th)|last|{_one_of(lex.ORDINALS)})"
_SUPERLATIVE = _one_of(lex.SUPERLATIVES)
_SIDE = _one_of(set(lex.SIDES) - {"up", "down", "distance"})
_PLACE = rf"{_SIDE}(?: {_SIDE})?(?: most)?"
_PICK = rf"(?:(?:(?:{_NUMBER}|{_ORDINAL}) )?(?:{_SUPERLATIVE}|{_PLACE})|{_ORDINAL})"
_LOOK = _one_of(lex.ATTRIBUTES)
_BY = {"size": "largest", "area": "largest", "length": "longest", "width": "widest", "height": "tallest"}
_PLAIN = (
    (r"\b(?:everyone|everybody)\b", "all people"),
    (r"\b(?:anything|whatever is)\b", "everything"),
    (r"\b(?:medium|mid|middle|average|median) sized?\b(?! of)(?= \w)", "medium"),
    (r"\b(with|has|have|having) neither\b", r"\1 no"),
    (r"\b(?:lacking|lacks|lack|free of)\b", "without"),
    (r"\bneither\b", "not"),
    (rf"\bnor (?={_one_of(lex.PLACE_PREPOSITIONS | {'next', 'above', 'below', 'beside', 'inside'})} )", ", not "),
    (r"(?<!cut )\boff (?:of )?(?=the |a )", "not on "),
    (r" [.;] (?=not |except |but not )", " , "),
    (
        r" [.;] (?:it|they) (?=(?:is|are) (?:the one |the )?(?:not|on|in|at|near|next|left|right|closest|nearest) )",
        " that ",
    ),
    (rf"\btop (?={_NUMBER} (?:{_SUPERLATIVE}|{_SIDE} most)\b)", ""),
    (rf"\b({_SUPERLATIVE}) ({_NUMBER})(?= \w)(?<!one)", r"\2 \1"),
    (r"\b(?:other than|apart from) (?:those|the ones) that\b", "except those that"),
)


def reworded(tokens: list[str]) -> list[str]:
    """The tokens after every rule."""
    text = " ".join(tokens)
    for pattern, plain in _PLAIN:
        text = re.sub(pattern, plain, text)
    for rule in (_top_by, _less, _numbered_lines, _numbered_objects, _shared_noun):
        text = rule(text)
    return text.split()


def _is_noun(word: str) -> bool:
    return key(word) in MEANINGS and word not in lex.CLOSED


def _top_by(text: str) -> str:
    """ "top 3 ships by size" becomes "3 largest ships"."""
    pattern = rf"\btop ({_NUMBER}) (.+?) (?:ranked |sorted )?by ({_one_of(_BY)})\b"
    return re.sub(pattern, lambda found: f"{found[1]} {_BY[found[3]]} {found[2]}", text)


def _less(text: str) -> str:
    """ "pool-less houses" becomes "houses without pools"."""

    def moved(found: re.Match[str]) -> str:
        return f"{found[2]} without a {found[1]}" if _is_noun(found[1]) and found[2] not in lex.CLOSED else found[0]

    return re.sub(r"\b(\w+?) ?(?:less|free) (\w+)", moved, text)


def _ordinal(number: str) -> str:
    return f"{lex.COUNTS.get(number, number)}th"


def _numbered_lines(text: str) -> str:
    """ "row 2" becomes "the 2nd row", and "row 2, car 4" becomes "car 4 in the 2nd row"."""
    text = re.sub(
        rf"\b(row|column) (?:number )?({_NUMBER})\b", lambda found: f"the {_ordinal(found[2])} {found[1]}", text
    )
    if found := re.search(r"(?:in )?the (\d+th) (row|column) (?:, |and )?the (\d+th) (?!\2)(?:row|column)", text):
        side = "left" if found[2] == "row" else "top"
        return text.replace(found[0], f"in the {found[1]} {found[2]} , {found[3]} from the {side}")
    return re.sub(r"^(the \d+th (?:row|column)) (?:, )?(\w+ (?:number )?\d+)$", r"\2 in \1", text)


def _numbered_objects(text: str) -> str:
    """ "car 4" becomes "4th car", "cars 2 to 4" becomes "2nd through 4th car", and "cars 2 and 4" names both.

    A number after a person is written on them, and one after an unknown word may be part of its name.
    """

    def ranked(found: re.Match[str]) -> str:
        words = found[1].split()
        size = 2 if len(words) > 1 and key(found[1]) in MEANINGS else 1
        if not (size == 2 or _is_noun(words[-1])) or is_person(words[-1]):
            return found[0]
        ranks = re.sub(r"\d+", r"\g<0>th", found[2]).replace(" to ", " through ")
        return " ".join([*words[:-size], ranks, *words[-size:-1], singular(words[-1])])

    numbers = r"\d{1,3}(?:(?: , | and | , and | to | through )\d{1,3})*"
    ends = r"(?=$| [,.?;]| (?:in|from|of|on|counting)\b)"
    text = re.sub(rf"\b((?:[a-z]+ )?[a-z]+) (?:number |numbers )?({numbers}){ends}", ranked, text)
    return re.sub(rf"\b({_ORDINAL}) (?:to|through|thru) (?:the )?(?!last\b)({_ORDINAL})\b", r"\1 through \2", text)


def _shared_noun(text: str) -> str:
    """ "the biggest and the smallest ship" becomes "the biggest ship and the smallest ship"."""
    joint = r" (?:, and|, or|,|and|or) (?:the )?"
    found = re.search(rf"\b({_PICK}|{_LOOK})((?:{joint}(?:{_PICK}|{_LOOK}))+) (\w.*?)( [.?!;].*)?$", text)
    if not found or found[3].split()[0] in (lex.CLOSED | lex.PLACE_NOUNS) - {"row", "column", "one"}:
        return text
    opening, picks, rest = text[: found.start()], re.split(joint, found[1] + found[2]), found[3]
    before = [word for word in opening.split() if word not in lex.REQUESTS | lex.PUNCTUATION]
    if not set(before) <= {"the", "all", "both", "how", "many", "count"} or not re.search(r"\b(?:and|or)\b", found[2]):
        return text
    looks = [pick for pick in picks if pick in lex.ATTRIBUTES]
    several = any(singular(word) != word for word in rest.split()[:2])
    kinds = {"colour" if pick in lex.COLOURS else "other" for pick in looks}
    if looks and (len(looks) < len(picks) or len(kinds) > 1 or not (several or " the " in f"{found[2]} ")):
        return text  # "a red and white car" is one car.
    if rest.split()[0] in ("rows", "columns"):
        rest = singular(rest.split()[0]) + rest.removeprefix(rest.split()[0])
    word = "or" if " or " in f"{found[2]} " else "and"
    return opening.replace("both", "") + f" , {word} the ".join(f"{pick} {rest}" for pick in picks) + (found[4] or "")
