"""The readable form of a program, such as `nth(select("airplane"), 2, right)`, both ways."""

import difflib
import json
import re
from collections import deque
from typing import Any, cast

from pydantic import ValidationError

from deixis.errors import InputError
from deixis.program.tree import MAX_DEPTH, OPERATORS, Operator, Program

MAX_CHARACTERS = 12_000
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\'[^\']*\'|-?[0-9.]+(?:[eE][-+]?[0-9]+)?\b|-?\w+|\S')


class ProgramError(InputError):
    """A program is ill-formed. The message says what to change, for a person or a model."""


def show(node: Program) -> str:
    """The text that `parse` turns back into the same tree."""
    return f"{node.op}({', '.join(arguments_of(node))})"


def arguments_of(node: Program, *, nested: bool = True) -> list[str]:
    """An operator's arguments as text, perhaps without those that are programs themselves."""
    arguments = []
    for name, value in node:
        if isinstance(value, Operator):
            arguments += [show(cast(Program, value))] if nested else []
        elif name in ("noun", "label"):
            arguments.append(json.dumps(value, ensure_ascii=False))
        elif name != "op" and value is not None:
            arguments.append(str(value).removesuffix(".0"))
    return arguments


def signature(op: str) -> str:
    """How an operator is called, such as `at(of, place)`."""
    fields = OPERATORS[op].model_fields
    names = (name if field.is_required() else f"[{name}]" for name, field in fields.items() if name != "op")
    return f"{op}({', '.join(names)})"


def parse(text: str) -> Program:
    """Read the text form. Operators and keywords may be in any letter case."""
    if len(text) > MAX_CHARACTERS:
        raise ProgramError(f"The program has {len(text)} characters; shorten it to {MAX_CHARACTERS}.")
    tokens = deque(_TOKEN.findall(text))
    node = _argument(tokens, 0) if tokens else None
    if not isinstance(node, Operator):
        raise ProgramError('A program starts with an operator, as in at(select("ship"), left).')
    if tokens:
        raise ProgramError(f"The program goes on after its last bracket, with {tokens[0]!r}; remove the rest.")
    return cast(Program, node)


def _next(tokens: deque[str]) -> str:
    if not tokens:
        raise ProgramError("The program ends too early; close every bracket.")
    return tokens.popleft()


def _argument(tokens: deque[str], depth: int) -> Any:
    token = _next(tokens)
    if token[0] in "\"'":
        return _quoted(token)
    if not re.match(r"-?\.?\w", token):
        raise ProgramError(f"Found {token!r} where an argument belongs; add the argument or remove the sign.")
    if not tokens or tokens[0] != "(":
        return token.lower()
    if depth >= MAX_DEPTH:
        raise ProgramError(f"The program nests deeper than {MAX_DEPTH}; remove some clauses.")
    tokens.popleft()
    arguments = [_argument(tokens, depth + 1)]
    while (sign := _next(tokens)) == ",":
        arguments.append(_argument(tokens, depth + 1))
    if sign != ")":
        raise ProgramError(f"Found {sign!r} in {token}(...); separate arguments with commas and quote nouns.")
    return _build(token.lower(), arguments)


def _quoted(token: str) -> str:
    if token[0] == "'" and len(token) > 1:
        return token[1:-1]
    try:
        return str(json.loads(token))
    except ValueError:
        raise ProgramError(f'Cannot read the noun {token[:40]}; write it in double quotes, as "ship".') from None


def _build(op: str, arguments: list[Any]) -> Operator:
    if op not in OPERATORS:
        close = difflib.get_close_matches(op, OPERATORS, n=1)
        advice = f"did you mean {close[0]}?" if close else f"use one of {', '.join(OPERATORS)}."
        raise ProgramError(f"There is no operator {op[:40]!r}; {advice}")
    fields = {name: field for name, field in OPERATORS[op].model_fields.items() if name != "op"}
    if not sum(field.is_required() for field in fields.values()) <= len(arguments) <= len(fields):
        raise ProgramError(f"{op} got {len(arguments)} argument(s); write {signature(op)}.")
    try:
        return OPERATORS[op](**dict(zip(fields, arguments, strict=False)))
    except ValidationError as error:
        problem = error.errors()[0]
        name, given = problem["loc"][0], problem["input"]
        advice = problem["msg"].removeprefix("Input ").removeprefix("String ")
        if name in ("of", "anchor", "other"):
            amounts = op in ("ratio", "compare", "more", "greater")
            advice = f"should be {'an amount, such as count(...)' if amounts else 'a set, such as select(...)'}"
        shown = f"{given.op}(...)" if hasattr(given, "op") else repr(given)[:40]
        raise ProgramError(f"In {signature(op)}, {name} is {shown} but {advice}.") from None
