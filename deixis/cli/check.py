"""The command that tries the configured models."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import tomli_w
import typer

from deixis.cli import terminal
from deixis.cli.commands import app
from deixis.cli.shared import Shared, errors, output, print_json, with_shared

if TYPE_CHECKING:
    from deixis.benchmarks.model_check import Finding

_STYLES = {"works": "green", "wrong": "yellow", "unused": "dim", "broken": "red"}


@app.command()
@with_shared
def check(shared: Shared) -> None:
    """Try the configured models or server on a drawn scene, and say what works."""
    from deixis.benchmarks.model_check import check_models

    console, roles = output(shared.as_json), set[str]()

    def tell(finding: "Finding") -> None:
        if finding.role not in roles:
            roles.add(finding.role)
            terminal.say(console, f"{finding.role}: {finding.model}", "bold")
        line = f"{finding.verdict:>8}  {finding.trial}" + (f": {finding.detail}" if finding.detail else "")
        terminal.say(console, line, _STYLES[finding.verdict])

    with terminal.progress_bars(errors()):
        report = check_models(shared.setup(), tell)
    if report.settings:
        terminal.say(console, "Save these settings in a file, and give it as --config:", "bold")
        for line in tomli_w.dumps(report.settings).splitlines():
            terminal.say(console, line)
    if shared.as_json:
        print_json(asdict(report))
    if any(finding.verdict == "broken" for finding in report.findings):
        raise typer.Exit(1)
