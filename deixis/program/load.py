"""A checked program from what a person or a model wrote: the text form, our JSON or GeoSelect's."""

import json
from functools import cache, reduce
from operator import or_
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from deixis.errors import one_line
from deixis.program import geoselect
from deixis.program.check import check
from deixis.program.text import MAX_CHARACTERS, ProgramError, parse
from deixis.program.tree import OPERATORS, VALUES, Amount, Node, Program, QuestionOperator

_PROGRAM: TypeAdapter[Program] = TypeAdapter(Program)


def load_program(text: str) -> Program:
    """Read and check a program, or raise `ProgramError` saying what to change."""
    as_json = text.lstrip().startswith("{") and len(text) <= MAX_CHARACTERS
    program = _from_json(text) if as_json else parse(text)
    if problems := check(program):
        raise ProgramError(" ".join(dict.fromkeys(problems)))
    return program


def _from_json(text: str) -> Program:
    try:
        data = json.loads(text)
        data = data.get("program", data)
        ours = isinstance(data, dict) and ("of" in data or "noun" in data)
        return _PROGRAM.validate_python(data) if ours else geoselect.translate(data)
    except ValidationError as error:
        raise ProgramError(f"The program is ill-formed at {one_line(error)}.") from None
    except (ValueError, RecursionError) as error:
        raise ProgramError(
            f"The program is not valid JSON ({one_line(error)}); close every bracket and quote."
        ) from None


@cache
def json_schema() -> dict[str, Any]:
    """The schema of `{"program": ...}`, in the plain subset that constrained decoders take."""
    kinds, every = {}, {**OPERATORS, **VALUES}
    described = TypeAdapter[Any](reduce(or_, every.values())).json_schema()["$defs"]
    for op, kind in every.items():
        schema, properties = described[kind.__name__], {}
        for name, field in schema["properties"].items():
            if name in ("value", "by"):
                properties[name] = {"$ref": "#/$defs/value"}
            elif name in ("of", "anchor", "other", "amount"):
                properties[name] = {"$ref": "#/$defs/" + ("amount" if "CountOf" in str(field) else "set")}
            else:
                properties[name] = {key: value for key, value in field.items() if key not in ("title", "default")}
        kinds[op] = _object(properties, ["op", *schema["required"]])
    definitions = {
        name: {
            "anyOf": [kinds[op] for op in TypeAdapter[Any](cast(Any, union)).json_schema()["discriminator"]["mapping"]]
        }
        for name, union in (("set", Node), ("amount", Amount))
    }
    definitions["value"] = {"anyOf": [kinds[op] for op in VALUES]}
    questions = [kinds[op] for op, kind in OPERATORS.items() if issubclass(kind, QuestionOperator)]
    return _object({"program": {"anyOf": [{"$ref": "#/$defs/set"}, *questions]}}, ["program"]) | {"$defs": definitions}


def _object(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
