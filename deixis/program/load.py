"""A checked program from what a person or a model wrote: the text form, our JSON or GeoSelect's."""

import json
from typing import Any

from pydantic import TypeAdapter, ValidationError

from deixis.errors import one_line
from deixis.program import geoselect
from deixis.program.check import check
from deixis.program.text import MAX_CHARACTERS, ProgramError, parse
from deixis.program.tree import Node

_NODE: TypeAdapter[Node] = TypeAdapter(Node)


def load_program(text: str) -> Node:
    """Read and check a program, or raise `ProgramError` saying what to change."""
    as_json = text.lstrip().startswith("{") and len(text) <= MAX_CHARACTERS
    program = _from_json(text) if as_json else parse(text)
    if problems := check(program):
        raise ProgramError(" ".join(dict.fromkeys(problems)))
    return program


def _from_json(text: str) -> Node:
    try:
        data = json.loads(text)
        data = data.get("program", data)
        ours = isinstance(data, dict) and ("of" in data or "noun" in data)
        return _NODE.validate_python(data) if ours else geoselect.translate(data)
    except ValidationError as error:
        raise ProgramError(f"The program is ill-formed at {one_line(error)}.") from None
    except (ValueError, RecursionError) as error:
        raise ProgramError(f"The program is not valid JSON ({one_line(error)}); close every bracket and quote.") from None


def json_schema() -> dict[str, Any]:
    """The schema of `{"program": ...}`, in the plain subset that constrained decoders take."""
    definitions = _NODE.json_schema()["$defs"]
    node = {"$ref": "#/$defs/node"}
    kinds = []
    for kind in definitions.values():
        properties = {
            name: node if name in ("of", "anchor", "other") else {k: v for k, v in field.items() if k not in ("title", "default")}
            for name, field in kind["properties"].items()
        }
        kinds.append({"type": "object", "properties": properties, "required": ["op", *kind["required"]], "additionalProperties": False})
    return {"type": "object", "properties": {"program": node}, "required": ["program"], "additionalProperties": False, "$defs": {"node": {"anyOf": kinds}}}
