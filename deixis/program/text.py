"""The readable form of a program, such as `nth(select("airplane"), 2, right)`, both ways."""

import difflib
import json
import re
from collections import deque
from typing import Any, cast

from pydantic import ValidationError

from deixis.errors import InputError
from deixis.program.tree import MAX_DEPTH, OPERATORS, VALUES, Operator, Program, ValueOperator

MAX_CHARACTERS = 12_000
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\'[^\']*\'|-?[0-9.]+(?:[eE][-+]?[0-9]+)?\b|-?\w+|\S')
_KINDS: dict[str, type[Operator]] = {**OPERATORS, **VALUES}
_QUOTED = ("noun", "label", "name", "literal")


class _Bare(str):
    """An argument without quotes, which may be a keyword or a number."""


class ProgramError(InputError):
    """A program is ill-formed. The message says what to change, for a person or a model."""


def show(node: Program | ValueOperator) -> str:
    """The text that `parse` turns back into the same tree."""
    return f"{node.op}({', '.join(arguments_of(node))})"


def arguments_of(node: Program | ValueOperator, *, nested: bool = True) -> list[str]:
    """An operator's arguments as text, perhaps without those that are programs themselves."""
    arguments = []
    for name, value in node:
        if isinstance(value, ValueOperator):
            arguments.append(show(value))
        elif isinstance(value, Operator):
            arguments += [show(cast(Program, value))] if nested else []
        elif isinstance(value, str) and (name in _QUOTED or (name == "unit" and not re.fullmatch("[a-z0-9]+", value))):
            arguments.append(json.dumps(value, ensure_ascii=False))
        elif name != "op" and value is not None:
            arguments.append(str(value).removesuffix(".0"))
    return arguments


def signature(op: str) -> str:
    """How an operator is called, such as `at(of, place)`."""
    fields = _KINDS[op].model_fields
    names = (name if field.is_required() else f"[{name}]" for name, field in fields.items() if name != "op")
    return f"{op}({', '.join(names)})"


def described_values() -> list[str]:
    """A line for each value of the language: how it is called, and what it means."""
    return [f"{signature(op)}: {kind.__doc__}" for op, kind in VALUES.items()]


def parse(text: str) -> Program:
    """Read the text form. Operators and keywords may be in any letter case."""
    if len(text) > MAX_CHARACTERS:
        raise ProgramError(f"The program has {len(text)} characters; shorten it to {MAX_CHARACTERS}.")
    tokens = deque(_TOKEN.findall(text))
    node = _argument(tokens, 0) if tokens else None
    if not isinstance(node, Operator):
        raise ProgramError('A program starts with an operator, as in at(select("ship"), left).')
    if isinstance(node, ValueOperator):
        raise ProgramError(f'{node.op}(...) is a value of one object; ask summary(select("ship"), each, {show(node)}).')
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
        return _Bare(token.lower())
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


def _plain(name: str, argument: Any) -> Any:
    """An argument as its field takes it. Only quotes tell a `literal` that is a text from one that is a number."""
    if not isinstance(argument, _Bare):
        return argument
    if name == "literal" and re.fullmatch(r"-?[0-9]{1,30}", argument):
        return int(argument)
    if name == "literal" and re.fullmatch(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?", argument):
        return float(argument)
    return str(argument)


def _build(op: str, arguments: list[Any]) -> Operator:
    if op not in _KINDS:
        close = difflib.get_close_matches(op, _KINDS, n=1)
        advice = f"did you mean {close[0]}?" if close else f"use one of {', '.join(_KINDS)}."
        raise ProgramError(f"There is no operator {op[:40]!r}; {advice}")
    fields = {name: field for name, field in _KINDS[op].model_fields.items() if name != "op"}
    if not sum(field.is_required() for field in fields.values()) <= len(arguments) <= len(fields):
        raise ProgramError(f"{op} got {len(arguments)} argument(s); write {signature(op)}.")
    try:
        return _KINDS[op](**{name: _plain(name, each) for name, each in zip(fields, arguments, strict=False)})
    except ValidationError as error:
        problem = error.errors()[0]
        name, given = problem["loc"][0], problem["input"]
        advice = problem["msg"].removeprefix("Input ").removeprefix("String ").removeprefix("Value error, ")
        if name == "literal":
            advice = "should be a number, or a text in quotes"
        if name in ("of", "anchor", "other", "amount"):
            amounts = name != "anchor" and op in ("ratio", "compare", "more", "greater", "each", "grouped", "in_it")
            advice = f"should be {'an amount, such as count(...)' if amounts else 'a set, such as select(...)'}"
        shown = f"{given.op}(...)" if hasattr(given, "op") else repr(given)[:40]
        raise ProgramError(f"In {signature(op)}, {name} is {shown} but {advice}.") from None
