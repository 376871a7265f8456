"""Errors and warnings in the page's own terms. The command line's name options, and quote libraries' errors."""

import re

from deixis.errors import DeixisError
from deixis.program.text import ProgramError

_IN_THE_PAGE = {
    "--gsd": "type the metres that a pixel spans under Scale",
    "--bbox": "cut out the part that you need, and drop that here",
    "--view": "choose how the picture is seen under View",
    "--examples": "draw an example",
    "--layer": "add a layer",
    "--out": "free some space in the workspace's folder",
    "--aoi": "add an area of interest",
    "--max-upload": "restart the server with a larger limit on uploads",
}
_NAMES = {
    "--bbox": "a smaller image",
    "--zones": "a file of zones",
    "--aoi": "the area of interest",
    "--layer": "a layer",
}
_OPTION = r"(?<![\w-])--[a-z][a-z-]+"
_UNFORESEEN = "Deixis met a fault of its own. The terminal in which the server runs has the details."


def in_page_terms(text: str) -> str:
    """A sentence in which advice to give an option is advice that can be followed in the page."""

    def reworded(clause: re.Match[str]) -> str:
        words, options = clause[0], re.findall(_OPTION, clause[0])
        advises = re.match(r"(?i)(or |and )?(give|use|choose|pass|add|set|leave|name|check|start|try|run)\b", words)
        if advises and options:
            restart = f"restart the server with its {options[0][2:]} option set to suit"
            advice = next(filter(None, map(_IN_THE_PAGE.get, options)), restart)
            return (advises[1] or "") + (advice[0].upper() + advice[1:] if words[0].isupper() else advice)
        return re.sub(_OPTION, lambda option: _NAMES.get(option[0]) or f"the server's {option[0][2:]} option", words)

    # A clause runs to the next full stop or semicolon, or to a comma that offers another way.
    return re.sub(r"[^\s;.,](?:(?![;.](?:\s|$)|, or ).)*", reworded, text)


def advice_for(error: BaseException) -> str:
    """What the page says of a failure."""
    if not isinstance(error, DeixisError):
        return _UNFORESEEN
    if isinstance(error, ProgramError):
        return str(error)
    return in_page_terms(re.sub(r" \(.*\)(?=[;.] )", "", str(error)))
