"""The kinds of expression that GeoSelect reports on, told from the text alone."""

import re

_DIRECTION = "left|right|above|below|upper|lower|top|bottom|north|south|east|west|middle|center|centre|corner"
_REGION = f"{_DIRECTION}|side|front|back|edge"
_FRAME = re.compile(r"\b(of|in|across|within|throughout) the (image|frame|scene|picture|photo|photograph)\b")
_ANCHOR = re.compile(
    r"\b(of|above|below|underneath|under|over|behind|beside|atop|inside|within|in|on|than|to) (the|an|a) "
    rf"(?!({_REGION})\b)\w"
    r"|\b(next to|beside|adjacent to|nearest to|surrounding|surrounded by)\b( (the|an|a)\b)?"
)
_PLACE = re.compile(rf"\b(on|in|at|to|towards?|near) the ({_DIRECTION})\b")
_SUPERLATIVE = re.compile(
    r"\b((left|right|top|bottom|upper|lower|inner|outer|fore)[- ]?most|most (left|right|upper|lower|central|distant)"
    r"|farthest|furthest|closest|nearest|remotest|largest|biggest|smallest|tiniest|longest|shortest|widest|narrowest"
    r"|tallest|highest|lowest|deepest)\b"
)
_ORDINAL = re.compile(
    r"\b(second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|last|\d+(st|nd|rd|th)|first(?=\b.*\bfrom\b))\b"
)
_VERB = re.compile(r"\b(is|are|was|were|has|have)\b")
_SEVERAL = re.compile(
    r"\b(all|every|each|both|several|numerous|various|multiple|many|(group|row|line|cluster|fleet|pair|bunch) of"
    r"|(?<!between )(?<!between the )(?<!of the )(?<!one of )"
    r"(two|three|four|five|six|seven|eight|nine|ten)( \w+){0,2} \w+s)\b"
)
STRATA = ("image", "object", "attribute", "superlative", "ordinal", "group", "compositional")


def strata(text: str) -> list[str]:
    """One base type (image, object or attribute), then any tags."""
    text = _FRAME.sub(" ", " ".join(text.lower().split()))
    anchors = len(_ANCHOR.findall(text))
    base = "object" if anchors else "image" if re.search(rf"\b({_DIRECTION})\b", text) else "attribute"
    verb = _VERB.search(text)
    tags = {
        "superlative": bool(_SUPERLATIVE.search(text)),
        "ordinal": bool(_ORDINAL.search(text)),
        "group": bool((verb and verb[1] in ("are", "were")) or _SEVERAL.search(text[: verb.start()] if verb else text)),
    }
    hops = (
        anchors
        + len(_PLACE.findall(text))
        + bool(re.search(r"\b(that|which)\b", text))
        + (tags["superlative"] or tags["ordinal"])
    )
    return [base, *(tag for tag, holds in (tags | {"compositional": hops >= 2}).items() if holds)]
