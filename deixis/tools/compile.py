"""Compiling with a language model, for what the grammar cannot read."""

import json
import re
from functools import cache
from importlib import resources
from typing import Any, get_args

from deixis import prompts
from deixis.models.protocols import Message, Request
from deixis.program import tree
from deixis.program.catalogue import Catalogue
from deixis.program.load import json_schema, load_program
from deixis.program.text import ProgramError, described_values, parse
from deixis.program.tree import Program
from deixis.tools.exchange import Asker

_MAX_TOKENS = 500
VOCABULARY: dict[str, Any] = {
    "places": get_args(tree.Place),
    "attributes": get_args(tree.Attribute),
    "relations": [word for word in get_args(tree.Relation) if word not in tree.DIRECTIONS],
    "orders": [word for word in get_args(tree.Order) if word not in (*get_args(tree.Place), "nearest", "farthest")],
    "tests": get_args(tree.Test),
    "contacts": tree.CONTACTS,
    "values": described_values(),
    "layers": [],
}
_MOST_LAYERS, _LONGEST_LAYER = 20, 2000


def vocabulary_of(catalogue: Catalogue) -> dict[str, Any]:
    """What the prompt of the language needs, with the user's layers."""
    return VOCABULARY | {"layers": [layer.described()[:_LONGEST_LAYER] for layer in catalogue[:_MOST_LAYERS]]}


@cache
def examples() -> list[tuple[str, Program]]:
    """The requests and programs that the prompt shows."""
    pairs = json.loads(resources.files(prompts).joinpath("compile_examples.json").read_text(encoding="utf-8"))
    return [(text, parse(program)) for text, program in pairs]


def _as_json(program: Program) -> str:
    return json.dumps({"program": program.model_dump(exclude_none=True)}, separators=(",", ":"))


def compile_with_model(
    ask: Asker, text: str, tries: int, rejected: tuple[Program, str] | None = None, catalogue: Catalogue = ()
) -> Program:
    """A checked program. Each problem goes back to the model, and the last is raised.

    Args:
        rejected: An earlier program, and why it did not do.
    """
    messages = [Message("system", prompts.render("compile", **vocabulary_of(catalogue)))]
    for request, program in examples():
        messages += [
            Message("user", prompts.render("compile_request", text=request)),
            Message("assistant", _as_json(program)),
        ]
    messages.append(Message("user", prompts.render("compile_request", text=text)))
    written, problem = (_as_json(rejected[0]), rejected[1]) if rejected else ("", "")
    for _ in range(tries):
        if problem:
            messages += [
                Message("assistant", written),
                Message("user", prompts.render("compile_again", problem=problem, text=text)),
            ]
        written = ask("compile", Request(list(messages), _MAX_TOKENS, schema=json_schema())).text
        try:
            fenced = re.search(r"```\w*(.*?)```", written, re.DOTALL)
            return load_program(fenced[1] if fenced else written.rpartition("</think>")[2])
        except ProgramError as error:
            problem = str(error)
    raise ProgramError(problem)
