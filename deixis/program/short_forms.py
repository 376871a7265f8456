"""The operators that are only short for a value with `summary` or `where`."""

from deixis.program import tree
from deixis.program.tree import Question


def in_full(node: Question) -> Question:
    """A question with its short form written out. Any other is given back."""
    match node:
        case tree.MeanArea():
            return tree.Summarise(of=node.of, summary="mean", value=tree.SizeOf(dimension="area"), unit=node.unit)
        case tree.Length():
            return tree.Summarise(of=node.of, summary="largest", value=tree.SizeOf(dimension="length"), unit=node.unit)
        case tree.Statistic():
            size = tree.SizeOf(dimension=node.dimension)
            unit = None if node.summary == "distinct" else node.unit
            return tree.Summarise(of=node.of, summary=node.summary, value=size, unit=unit)
        case tree.CountEach():
            return tree.Summarise(
                of=node.anchor, summary="each", value=tree.NumberOf(anchor=node.of, link=node.relation)
            )
        case tree.Each():
            return tree.Summarise(of=node.anchor, summary="each", value=tree.InIt(amount=node.of))
    return node


def as_where(node: tree.Sized) -> tree.Where:
    """The test of a value that `sized` is short for."""
    size = tree.SizeOf(dimension="area" if node.unit == "m2" else "length")
    return tree.Where(of=node.of, value=size, test=node.bound, literal=node.number)
