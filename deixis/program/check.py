"""What the types alone cannot forbid. Each problem says what to change."""

from deixis.program import tree
from deixis.program.tree import MAX_DEPTH, MAX_NODES, Program
from deixis.program.units import SQUARE_METRES


def depth(node: Program) -> int:
    """How many operators the longest branch holds."""
    return 1 + max((depth(child) for child in tree.children(node).values()), default=0)


def check(program: Program) -> list[str]:
    """The program's problems; none if it can run."""
    if depth(program) > MAX_DEPTH:
        return [f"The program nests deeper than {MAX_DEPTH}; remove some clauses."]
    nodes = list(tree.walk(program))
    if len(nodes) > MAX_NODES:
        return [f"The program has more than {MAX_NODES} operators; remove some clauses."]
    problems = [problem for node in nodes if (problem := _problem(node))]
    if not all(tree.targets(node) for node in nodes if node is program or isinstance(node, tree.QuestionOperator)):
        problems.append('not(...) alone names no object; write and(select("ship"), not(...)).')
    return problems


def _problem(node: Program) -> str | None:
    if isinstance(node, tree.Select) and not any(character.isalnum() for character in node.noun):
        return 'select needs a noun, as in select("ship").'
    if isinstance(node, tree.Nth | tree.First):
        if node.order in ("nearest", "farthest") and node.anchor is None:
            return f'{node.order} needs an anchor; write {node.op}(..., {node.n}, {node.order}, select("harbor")).'
        if node.order not in ("nearest", "farthest", *tree.DIRECTIONS) and node.anchor is not None:
            return f"The order {node.order} takes no anchor; remove it, or order by nearest, farthest or a direction."
    if isinstance(node, tree.Nth | tree.First | tree.Take) and node.n > 1 and isinstance(node.of, tree.Nth):
        return f"{node.op}(..., {node.n}) counts within nth(...), which is one object; apply it to the whole set."
    if isinstance(node, tree.Band) and node.start >= node.stop:
        return "band needs a start that is less than its stop, as in band(..., left, 0, 0.25)."
    if isinstance(node, tree.Statistic) and (node.dimension == "area") != (node.unit in SQUARE_METRES):
        return f"The {node.dimension} cannot be given in {node.unit}; use {'m2' if node.dimension == 'area' else 'm'}."
    if isinstance(node, tree.Distance) and not tree.targets(node.anchor):
        return 'distance needs an object at each end; write distance(..., select("road"), m).'
    if isinstance(node, tree.Ratio | tree.More | tree.Greater) and _unit(node.of) != _unit(node.other):
        return f"{node.op} needs two amounts of one kind and unit, such as two counts or two areas in ha."
    return None


def _unit(amount: tree.Amount) -> str:
    return str(getattr(amount, "unit", getattr(amount, "label", amount.op)))
