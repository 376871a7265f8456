"""What the types alone cannot forbid. Each problem says what to change."""

from deixis.program import tree
from deixis.program.tree import MAX_DEPTH, MAX_NODES, Node


def depth(node: Node) -> int:
    """How many operators the longest branch holds."""
    return 1 + max((depth(child) for child in tree.children(node).values()), default=0)


def check(program: Node) -> list[str]:
    """The program's problems; none if it can run."""
    if depth(program) > MAX_DEPTH:
        return [f"The program nests deeper than {MAX_DEPTH}; remove some clauses."]
    nodes = list(tree.walk(program))
    if len(nodes) > MAX_NODES:
        return [f"The program has more than {MAX_NODES} operators; remove some clauses."]
    problems = [problem for node in nodes if (problem := _problem(node))]
    if not tree.targets(program):
        problems.append('not(...) alone names no object; write and(select("ship"), not(...)).')
    return problems


def _problem(node: Node) -> str | None:
    if isinstance(node, tree.Select) and not any(character.isalnum() for character in node.noun):
        return 'select needs a noun, as in select("ship").'
    if isinstance(node, tree.Nth | tree.First):
        if node.order in ("nearest", "farthest") and node.anchor is None:
            return f'{node.order} needs an anchor; write {node.op}(..., {node.n}, {node.order}, select("harbor")).'
        if node.order not in ("nearest", "farthest") and node.anchor is not None:
            return f"The order {node.order} takes no anchor; remove it, or order by nearest or farthest."
    if isinstance(node, tree.Nth | tree.First | tree.Take) and node.n > 1 and isinstance(node.of, tree.Nth):
        return f"{node.op}(..., {node.n}) counts within nth(...), which is one object; apply it to the whole set."
    return None
