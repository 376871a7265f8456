"""Writes the tables of options and settings in usage.md from their declarations. `make format` runs it."""

import json
import re
from pathlib import Path
from typing import get_args, get_type_hints

from deixis.config.options import OPTIONS, OptionRow
from deixis.config.section import Offer
from deixis.config.settings import SETTINGS

PAGE = Path(__file__).with_name("usage.md")


def _option_line(row: OptionRow) -> str:
    written = (
        f"`{row.name}=`, in Python only" if row.offer.python_only else f"`{row.flag} {row.offer.shown}".strip() + "`"
    )
    more = f" [More]({row.offer.page})." if row.offer.page else ""
    return f"| {written} | {row.help}{' Repeatable.' * row.repeated}{more} |"


def options_table() -> list[str]:
    """A row for each option, in the order of the command's help."""
    groups = get_args(get_type_hints(Offer)["group"])
    rows = sorted(OPTIONS.values(), key=lambda row: groups.index(row.offer.group))
    return ["| option | meaning |", "|---|---|", *map(_option_line, rows)]


def settings_table() -> list[str]:
    """A row for each setting that a user is meant to set."""
    flags = {row.setting: row.flag for row in OPTIONS.values() if not row.offer.off}
    lines = ["| setting | default | meaning |", "|---|---|---|"]
    for name, field in SETTINGS.items():
        if field.description:
            default = "" if field.default is None else f"`{json.dumps(field.default)}`"
            lines.append(f"| `{name}` | {default} | {f'As `{flags[name]}`.' if name in flags else field.description} |")
    return lines


def with_tables(page: str) -> str:
    """The page with each table that has one of these headers written anew."""
    for lines in (options_table(), settings_table()):
        (old,) = re.findall(rf"^{re.escape(lines[0])}\n(?:\|.*\n)*", page, re.MULTILINE)
        page = page.replace(old, "\n".join(lines) + "\n")
    return page


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8")
