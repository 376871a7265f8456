"""Rewrites some ways of speaking into the plainer ones that the rest of the grammar reads.

Each rule takes the tokens, joined by single spaces, and gives them back changed or as they were.
"""

import re
from collections.abc import Iterable

from deixis.grammar.words import lexicon as lex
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
    (r"\b(?:everyone|everybody|anyone|anybody)\b", "all people"),
    (r"\b(?:anything|whatever is)\b", "everything"),
    (r"\b(?:medium|mid|middle|average|median) sized?\b(?! of)(?= \w)", "medium"),
    (r"\b(?:frustum of (?:a )?cone|cone shaped)(?= \w)(?! (?:on|in|at|of|to|is|that|near)\b)", "conical"),
    (r"\b(with|has|have|having) neither\b", r"\1 no"),
    (r"\b(?:lacking|lacks|lack|free of)\b", "without"),
    (r"^neither (\w+) nor (\w+)$", r"everything except \1 and \2"),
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
    (r"\b(?:as well as|along with|together with)\b", "and"),
    (rf"\bboth (?=(?!{_SIDE}|of |sides )[^,.]+ and )", ""),
    (r"\b(?:(?:on |to )?either side|to the (?:left and right|right and left))(?= of)", "on either side"),
    (r"\beither (?!side)(?=.+ or )", ""),
    (r"\bin not (?=the )", "not in "),
    (r"\b(?:larger|bigger) than (?:the )?average\b", "that are large"),
    (r"\bsmaller than (?:the )?average\b", "that are small"),
    (rf"\b(to|on) (the (?:\w+ ){{1,3}}?)'s ({_SIDE})\b(?! \w)", r"to the \3 of \2"),
    (r"\b(the (?:\w+ ){1,3}?)'s (area|length|width|perimeter|size)\b", r"the \2 of \1"),
    (r"\b(the (?:\w+ ){1,3}?)'s (neighbou?rs?)\b", r"the \2 of \1"),
    (r"\bthe neighbou?r(s?) of\b", r"the one\1 next to"),
    (r"\b(?:most )?(?:isolated|solitary) (\w+)$", r"\1 farthest from all other ones"),
    (r"\b(?:that is )?(?:all )?(?:alone|by itself|on its own)$", "farthest from all other ones"),
    (r"(?<=\ws) (?:surrounding|that surround)\b", " around"),
    (rf"\b({_SIDE} \w+) (?:of|in) the {_one_of(lex.LAYOUTS)}\b(?! of)", r"\1"),
    (rf"\bwhose (\w+(?: \w+)?) is the ({_SUPERLATIVE})(?: one)?\b", r"with the \2 \1"),
    (rf"\bwhose (\w+(?: \w+)?) is ({_LOOK})\b", r"with a \2 \1"),
    (r"\b(?:that |which )(the .+) belongs to\b(?! \w)", r"with \1"),
    (rf"\b({_SUPERLATIVE} and (?:the )?{_SUPERLATIVE}) of (?:all )?the\b", r"\1"),
    (rf"\b(\w+) ({_SUPERLATIVE}) (?:to|from) and ({_SUPERLATIVE}) (?:to|from)\b", r"\2 and \3 \1 from"),
    (rf"\b(and the (?:\w+ ){{1,3}})(?:to|on) its ({_SIDE})\b", r"\1to the \2 of it"),
    (rf"\b(\w+s) from the ({_ORDINAL}) (?:to|through) the ({_ORDINAL})\b(?: one)?", r"\2 through \3 \1"),
    (r"(?<=there) in (?:total|all)(?= [,?.]|$)", ""),
)


def reworded(tokens: list[str]) -> list[str]:
    """The tokens after every rule."""
    text = " ".join(tokens)
    for pattern, plain in _PLAIN:
        text = re.sub(pattern, plain, text)
    for rule in (_top_by, _less, _other_kinds, _several_lines, _numbered_lines, _numbered_objects, _shared_noun):
        text = rule(text)
    return text.split()


def _is_noun(word: str) -> bool:
    return key(word) in MEANINGS and word not in lex.CLOSED


def _plural(noun: str) -> str:
    return noun if singular(noun) != noun else f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def _top_by(text: str) -> str:
    """ "top 3 ships by size" becomes "3 largest ships"."""
    pattern = rf"\btop ({_NUMBER}) (.+?) (?:ranked |sorted )?by ({_one_of(_BY)})\b"
    return re.sub(pattern, lambda found: f"{found[1]} {_BY[found[3]]} {found[2]}", text)


def _less(text: str) -> str:
    """ "pool-less houses" becomes "houses without pools"."""

    def moved(found: re.Match[str]) -> str:
        return f"{found[2]} without a {found[1]}" if _is_noun(found[1]) and found[2] not in lex.CLOSED else found[0]

    return re.sub(r"\b(\w+?) ?(?:less|free) (\w+)", moved, text)


def _other_kinds(text: str) -> str:
    """ "vehicles that are not trucks" and "non-truck vehicles" become "vehicles except trucks"."""

    def after(found: re.Match[str]) -> str:
        named = key(found[1]) in MEANINGS or singular(found[1]) != found[1]
        described = (lex.CLOSED | lex.ATTRIBUTES.keys()) & set(found[1].split())
        return f"except {_plural(found[1])}" if named and not described else found[0]

    def before(found: re.Match[str]) -> str:
        return (
            f"{found[2]} except {_plural(found[1])}"
            if _is_noun(found[1]) and found[1] not in lex.ATTRIBUTES
            else found[0]
        )

    text = re.sub(r"\b(?:that|which|who) (?:is|are) not (?:an? )?(\w+(?: \w+)?)(?=$| [,.?;])", after, text)
    return re.sub(r"\bnon (\w+) (\w+)", before, text)


def _several_lines(text: str) -> str:
    """ "cars in rows 1 and 2" and "cars in the top two rows" name the cars of each of those rows."""

    def numbered(found: re.Match[str]) -> str:
        ranks = [int(lex.COUNTS.get(word, word)) for word in re.findall(rf"\b{_NUMBER}\b", found[2])]
        ranks = list(range(ranks[0], ranks[-1] + 1)) if re.search("to|through", found[2].replace("two", "")) else ranks
        return f"the {' and '.join(f'{rank}th' for rank in ranks)} {found[1]}s"

    def outermost(found: re.Match[str]) -> str:
        ends = ("top", "bottom") if found[3] == "row" else ("left", "right")
        side = {"first": ends[0], "last": ends[1]}.get(found[1], found[1])
        ranks = range(1, int(lex.COUNTS.get(found[2], found[2])) + 1)
        return f"the {' and '.join(f'{rank}th' for rank in ranks)} {found[3]}s from the {side}"

    text = re.sub(rf"\b(row|column)s ({_NUMBER}(?: (?:,|and|, and|to|through) {_NUMBER})+)\b", numbered, text)
    text = re.sub(rf"\bthe (first|last|{_SIDE})(?: most)? ({_NUMBER}) (row|column)s\b", outermost, text)
    pick, joint = rf"(?:{_ORDINAL}|{_SIDE}(?: most)?)", r" (?:, and|,|and|or|nor) (?:the )?"
    lines = rf"(.+?) (not )?(?:in|of|on) the ({pick}(?:{joint}{pick})+) (row|column)s?( from the {_SIDE})?"
    if not (found := re.fullmatch(rf"{lines}(?: [.?!])?", text)):
        return text
    each = [f"in the {one} {found[4]}{found[5] or ''}" for one in re.split(joint, found[3])]
    if found[2]:
        return f"{found[1]} not {' , not '.join(each)}"
    asked = re.sub(r"^how many | (?:are there|are)$", "", found[1])
    return f"{found[1]} {each[0]}" + "".join(f" , and the {asked.removeprefix('the ')} {one}" for one in each[1:])


def _ordinal(number: str) -> str:
    return f"{lex.COUNTS.get(number, number)}th"


def _numbered_lines(text: str) -> str:
    """ "row 2" becomes "the 2nd row", and "row 2, car 4" becomes "car 4 in the 2nd row"."""
    text = re.sub(
        rf"\b(row|column) (?:number )?({_NUMBER})\b", lambda found: f"the {_ordinal(found[2])} {found[1]}", text
    )
    cell = rf"(?:in |at )?(?:the )?({_ORDINAL}) (row|column) (?:, |and )?(?:the )?({_ORDINAL}) (?!\2)(?:row|column)"
    if found := re.search(cell, text):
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

    def within(found: re.Match[str]) -> str:
        low, high = (int(lex.ORDINALS.get(word) or word[:-2]) for word in (found[2], found[3]))
        return f"{low + 1}th through {high - 1}th {found[1]}" if high > low + 1 else found[0]

    counted = rf"\d{{1,3}}(?:st|nd|rd|th)|{_one_of(lex.ORDINALS)}"
    between = rf"\b(\w+s) between the ({counted}) and (?:the )?({counted})(?: ones?)?(?=$| in | from | of | [,.?])"
    text = re.sub(between, within, text)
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
