"""What the types alone cannot forbid. Each problem says what to change."""

from deixis.program import tree, units
from deixis.program.tree import MAX_DEPTH, MAX_NODES, Program


def depth(node: tree.Operator) -> int:
    """How many operators the longest branch holds."""
    return 1 + max((depth(child) for _, child in node if isinstance(child, tree.Operator)), default=0)


def check(program: Program) -> list[str]:
    """The program's problems; none if it can run."""
    if depth(program) > MAX_DEPTH:
        return [f"The program nests deeper than {MAX_DEPTH}; remove some clauses."]
    nodes = list(tree.operators(program))
    if len(nodes) > MAX_NODES:
        return [f"The program has more than {MAX_NODES} operators; remove some clauses."]
    problems = [problem for node in nodes if (problem := _problem(node))]
    whole = [program, *(node for node in nodes if isinstance(node, tree.Question | tree.Metric))]
    whole += [anchor for node in nodes if isinstance(node, tree.ValueOperator) and (anchor := vars(node).get("anchor"))]
    if not all(tree.targets(node) for node in whole if node is program or not isinstance(node, tree.Filter)):
        problems.append('not(...) alone names no object; write and(select("ship"), not(...)).')
    return problems


def _problem(node: tree.Operator) -> str | None:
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
    if isinstance(node, tree.Statistic) and (node.dimension == "area") != (node.unit in units.SQUARE_METRES):
        return f"The {node.dimension} cannot be given in {node.unit}; use {'m2' if node.dimension == 'area' else 'm'}."
    if isinstance(node, tree.Distance) and not tree.targets(node.anchor):
        return 'distance needs an object at each end; write distance(..., select("road"), m).'
    if isinstance(node, tree.Ratio | tree.More | tree.Greater) and tree.unit_of(node.of) != tree.unit_of(node.other):
        return f"{node.op} needs two amounts of one kind and unit, such as two counts or two areas in ha."
    return _problem_with_values(node)


def _problem_with_values(node: tree.Operator) -> str | None:
    if isinstance(node, tree.Where):
        if (node.literal is None) != (node.test in ("empty", "not_empty")):
            return f"The test {node.test} takes {'a number or a text' if node.literal is None else 'nothing'} after it."
        if isinstance(node.literal, str) and not isinstance(node.value, tree.Column | tree.Own):
            return f"{node.value.op}(...) is a number, so test it against one without quotes."
    if isinstance(node, tree.Summarise | tree.Converted):
        wanted = node.unit if isinstance(node, tree.Summarise) else node.to
        if wanted and units.factor(node.value.unit, wanted) is None:
            return f"{node.value.op}(...) is in {node.value.unit or 'no known unit'}, and cannot be given in {wanted}."
    if isinstance(node, tree.Combine) and node.sign in ("plus", "minus", "percent_of"):
        one, other = node.value.unit, node.by.unit
        if one and other and one != other:
            return f"{node.sign} needs two values in one unit, and these are in {one} and {other}; use in_unit."
    if isinstance(node, tree.InIt | tree.Each | tree.Grouped | tree.Compare | tree.Ratio | tree.More | tree.Greater):
        amounts = [each for _, each in node if isinstance(each, tree.Summarise | tree.Statistic)]
        if not isinstance(node, tree.Each) and any(each.summary == "each" for each in amounts):
            return f"{node.op} needs one number, and each gives a list; use total, mean or another summary."
    return None
