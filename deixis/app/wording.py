"""A failure as the API tells it: once as the command line would, and once in the page's own terms."""

from pathlib import PurePath

from deixis import notices
from deixis.app.workspace.records import UNNAMED
from deixis.config.options import as_control
from deixis.errors import DeixisError, described

_UNFORESEEN = "Deixis met a fault of its own. The terminal in which the server runs has the details."


def told(error: BaseException) -> tuple[str, str]:
    """The `error` and the `message` of a reply. Neither names a folder."""
    if not isinstance(error, DeixisError):
        return described(error), _UNFORESEEN
    parts = list(error.notice.parts)
    if parts and isinstance(parts[0], PurePath) and parts[0].name == UNNAMED:
        parts[0] = "The upload"
    with notices.wording(notices.as_flag):
        plain = notices.Notice(*parts)
    with notices.wording(as_control):
        return plain, notices.Notice(*_without_asides(parts))


def _without_asides(parts: list[notices.Part]) -> list[notices.Part]:
    """Leave out a library's own words where they stand in brackets, since the sentence is whole without them."""
    kept = list(parts)
    for at in reversed(range(1, len(parts) - 1)):
        before, part, after = kept[at - 1 : at + 2]
        if isinstance(part, notices.Quoted) and str(before).endswith(" (") and str(after).startswith(")"):
            kept[at - 1 : at + 2] = str(before)[:-2], "", str(after)[1:]
    return kept
