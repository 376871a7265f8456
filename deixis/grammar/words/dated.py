"""The everyday ways to say that a thing is new, removed or unchanged."""

import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

from deixis.grammar.words import lexicon as lex
from deixis.vocabulary.layers import is_visible
from deixis.vocabulary.nouns import MEANINGS, key, singular

States: TypeAlias = frozenset[str]
_NEW, _REMOVED, _UNCHANGED = (frozenset([state]) for state in ("new", "removed", "unchanged"))

_MADE = "built|constructed|erected|planted|installed|added|put up|created|dug"
_STILL = "there|here|standing|present|in place|intact"
_DATES = "images?|pictures?|photos?|photographs?|scenes?|surveys?|flights?|dates?|ones?|years?|times?"
_EARLIER = f"(?:the )?(?:earlier|previous|first|older|old|last|before|prior|original) (?:{_DATES})"
_YEAR = r"(?:19|20)\d\d"
_PERIOD = re.compile(
    rf",? ?\b(?:(?:since|after|from|compared (?:to|with)|relative to) {_EARLIER}|between (?:the )?(?:two )?(?:{_DATES})"
    rf"|(?P<years>(?:since|after|compared (?:to|with)) {_YEAR}|(?:between|from) {_YEAR} (?:and|to) {_YEAR})"
    r"|since (?:then|before|earlier)|over time|in the meantime|since(?=\W*$| (?:in|within|near|are|is|was|were)\b))\b",
    re.IGNORECASE,
)
# What may stand before a noun, or after "is" or "was".
_ADJECTIVES = {
    rf"(?:newly|recently)[ -](?:{_MADE}|paved)|brand[ -]new|new|added|gained": _NEW,
    "removed|lost|demolished|destroyed|felled|cleared|razed|(?:cut|torn|knocked|chopped|pulled|taken) down|vanished"
    "|disappeared|missing|gone|former": _REMOVED,
    "unchanged|remaining|surviving|pre-?existing|retained": _UNCHANGED,
    "changed": _NEW | _REMOVED,
}
# What may only follow its noun. A verb, such as "appeared", needs no "is".
_PREDICATES = {
    rf"(?:not|never) (?:been )?(?:changed|new)|(?:do|does|did) not change|remain(?:s|ed)? (?:unchanged|the same)"
    rf"|stay(?:s|ed)? (?:unchanged|the same)|still (?:{_STILL}|exists?|stands?)|remain(?:s|ed)?|survived?": _UNCHANGED,
    rf"no longer (?:{_STILL}|exists?)|not there any ?(?:more|longer)": _REMOVED,
    rf"not (?:there|here|present) (?:before|earlier|in {_EARLIER})|appeared|(?:gone|went) up|{_MADE}": _NEW,
    rf"there (?:before|earlier|originally|previously|in {_EARLIER})(?=\W*$| (?:in|within|near)\b)": _REMOVED
    | _UNCHANGED,
}
_FORMS = _PREDICATES | _ADJECTIVES
_FORM = "|".join(f"(?:{form})" for form in _FORMS)
_AUXILIARY = r"(?:(?:is|are|was|were|has|have|had|got)(?: (?:not|since|now|been|got))* )"
_SAID = re.compile(
    rf"\b(?P<verb>{_AUXILIARY})?(?P<form>{_FORM})\b(?:,? (?:and|or) (?P<more>{'|'.join(_ADJECTIVES)})\b)?(?!-)",
    re.IGNORECASE,
)
_QUANTITY = r"(?:the (?:most|least|fewest)|any|some|no|(?:more|less|fewer) than [\d.]+|at (?:least|most) [\d.]+) "
_REWORDINGS = (
    (r"\b(is|are|was|were|has|have|do|does|did)n'?t\b", r"\1 not"),
    (rf"^(?:was|were|has|have) any (.+?) (?:been )?(?=(?:{_FORM})\b)", r"are there any \1 that were "),
    (r"^did any (.+?) (appear|disappear|vanish)\b", r"are there any \1 that have \2ed"),
    (r"^what (?:is|was) the (?:total )?(?=(?:\w+ ){0,2}(?:loss|gain|deforestation)\b)", "what is the area of all "),
    (r"\bdeforestation\b", "lost forest"),
    (r"\bloss(?:es)? (?:of|in)\b", "lost"),
    (r"\bgains? (?:of|in)\b", "gained"),
    (r"\b((?:tree )?\w+(?: cover)?) loss(?:es)?\b", r"lost \1"),
    (r"\b(much|of|the|total|most|least|any) ((?:tree )?\w+(?: cover)?) gains?\b", r"\1 gained \2"),
    (r"\b(how (?:much|many)) (.+?) (?:did|has|have) (?:each|every) (\w+) los[et]\b", r"\1 lost \2 is in each \3"),
    (r"\b(how (?:much|many)) (.+?) (?:did|has|have) (?:each|every) (\w+) gain(?:ed)?\b", r"\1 new \2 is in each \3"),
    (r"\b(?:did|have) we los[et]\b", "were lost"),
    (r"\b(?:did|have) we gain(?:ed)?\b", "were gained"),
)


def _states(form: str) -> States:
    return next(states for pattern, states in _FORMS.items() if re.fullmatch(pattern, form, re.IGNORECASE))


def _is_noun(word: str) -> bool:
    known = key(word) in MEANINGS or is_visible(word) or singular(word) != word or word in ("parcel", "zone", "plot")
    return known and word not in lex.CLOSED


def reworded(
    text: str, kept: Sequence[tuple[int, int]], stand_in: Callable[[States, str], str], warnings: list[str]
) -> str:
    """The text with an adjective in place of each way of saying a state, and without the period of the change.

    Args:
        kept: The spans of the text that stay as they are.
        stand_in: Gives the adjective for some states, which were said in some words.
    """
    hidden: dict[int, str] = {}
    for start, stop in sorted(kept, reverse=True):  # Each becomes one character, of those that are for private use.
        if stop <= min(hidden, default=stop):
            hidden[start] = text[start:stop]
            text = text[:start] + chr(0xE000 + start) + text[stop:]
    text = " ".join(text.split())
    for pattern, wording in _REWORDINGS:
        text = re.sub(pattern, wording, text, flags=re.IGNORECASE)
    for found in _PERIOD.finditer(text):
        warnings += [f'"{found["years"]}" was taken to mean the time between the two images.'] * bool(found["years"])
    dated = bool(_PERIOD.search(text))
    text = _SAID.sub(lambda found: _put(found, dated, stand_in, warnings), _PERIOD.sub("", text))
    text = re.sub(rf"\0(\w+) ({_QUANTITY})?", lambda found: f"{found[2] or ''}{found[1]} ", text, flags=re.IGNORECASE)
    return text.translate({0xE000 + start: words for start, words in hidden.items()})


def _put(found: re.Match[str], dated: bool, stand_in: Callable[[States, str], str], warnings: list[str]) -> str:
    """What takes the place of one way of saying a state. A zero byte marks an adjective that must pass a quantity."""
    verb, form, text = (found["verb"] or "").lower(), found["form"].lower(), found.string.lower()
    before = "".join(re.findall(r"\w+", text[: found.start()])[-1:])
    after = "".join(re.findall(r"^ ([^\s,.?!;]+)", text[found.end() :]))
    leads = bool(after) and (after not in lex.CLOSED or after in lex.ATTRIBUTES or after == "ones")
    if re.fullmatch(_MADE, form) and form != "added" and not dated and verb in ("", "is ", "are "):
        return found[0]  # What "is built" on a hill may always have been.
    states, rest = _states(form), ""
    if found["more"] and not re.search(r"\b(?:more|fewer|less)\b", text):
        states |= _states(found["more"])
    elif found["more"]:
        rest = f" or {stand_in(_states(found['more']), found['more'])}"
    if " not " in verb:
        states = _UNCHANGED if states != _UNCHANGED else _NEW | _REMOVED
    if form == "changed" and len(states) > 1:
        warnings.append('"changed" was taken to mean new or removed.')
    adjective, several = (
        stand_in(states, found["form"]),
        singular(before) != before or verb[:3] in ("are", "wer", "hav"),
    )
    follows = _is_noun(before) or before in ("that", "which")
    has_object = leads or re.match(f" {_QUANTITY}", text[found.end() :])
    if form in ("lost", "gained") and has_object and follows and verb in ("", "has ", "have "):
        return f"{'have' if several else 'has'} \0{adjective}"
    if leads and any(re.fullmatch(pattern, form) for pattern in _ADJECTIVES) and " not " not in verb:
        return f"{verb}{adjective}{rest}"
    if not (verb or follows or any(re.fullmatch(pattern, form) for pattern in _PREDICATES)):
        return f"{adjective}{rest}"  # "Is the largest building new?", or "which are new".
    asks = re.match(r"(?:is|are|was|were|has|have|did)\b", text)  # The verb has come already.
    that = "that " if not verb and before not in ("that", "which") and (asks or not _is_finite(form, text)) else ""
    return f"{that}{'are' if several else 'is'} {adjective}{rest}"


def _is_finite(form: str, text: str) -> bool:
    """Whether a form is the sentence's own verb, as in "how many ships disappeared?"."""
    has_verb = re.search(r"\b(?:is|are|was|were)\b", text)
    return not has_verb and bool(re.match(r"(?:how|which|what)\b", text))
