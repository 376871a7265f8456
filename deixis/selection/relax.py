"""Weaker programs, for when the first one finds nothing."""

from collections.abc import Collection

from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.fields.relations import PROXIMITIES
from deixis.selection.scene import Scene


def without_anchors(program: Node, missing: Collection[str]) -> Node:
    """Drop the clauses about objects that were not found, keeping what they hint of a place. Negations stay."""
    single = not tree.is_group(program)

    def lost(anchor: Node | None) -> bool:
        return anchor is not None and all(noun in missing for noun in tree.targets(anchor))

    def relaxed(node: Node) -> Node:
        if isinstance(node, tree.Not):
            return node
        node = node.model_copy(update={name: relaxed(child) for name, child in tree.subsets(node).items()})
        if isinstance(node, tree.Relate) and lost(node.anchor):
            if node.relation in PROXIMITIES:  # What is by an object on the left is on the left itself,
                return _placed_like(node.of, node.anchor)
            if single and node.relation in ("front", "back", *tree.DIRECTIONS):  # and what is left of one, likely so.
                return tree.At.model_validate({"of": node.of, "place": node.relation})
            return node.of
        if isinstance(node, tree.Tally) and lost(node.anchor):
            return node if node.bound in ("under", "at_most") or (node.bound, node.n) == ("exactly", 0) else node.of
        if isinstance(node, tree.Across) and (lost(node.anchor) or lost(node.other)):
            return node.of if lost(node.anchor) else tree.Across(of=node.of, anchor=node.anchor)
        if isinstance(node, tree.Between) and (lost(node.anchor) or lost(node.other)):
            return node.of
        if isinstance(node, tree.Nth) and lost(node.anchor):
            return node.of
        if isinstance(node, tree.First) and lost(node.anchor):
            return tree.Take(of=node.of, n=node.n)
        return node

    return relaxed(program)


def without_metres(program: Node) -> Node:
    """The nearest program that needs no scale and no masks."""

    def plain(node: Node) -> Node:
        if isinstance(node, tree.Within | tree.Beyond | tree.Clip):
            near = (node.reach if isinstance(node, tree.Clip) else node.op) == "within"
            return tree.Relate(of=node.of, relation="near" if near else "far", anchor=node.anchor)
        if isinstance(node, tree.Sized):
            return tree.Is(of=node.of, attribute="large" if node.bound in ("over", "at_least") else "small")
        return tree.At(of=node.of, place=node.place) if isinstance(node, tree.Part) else node

    return tree.rewrite(program, plain)


def _placed_like(target: Node, anchor: Node) -> Node:
    while not isinstance(anchor, tree.Select | tree.Not):
        if isinstance(anchor, tree.At):
            target = tree.At(of=target, place=anchor.place)
        anchor = anchor.of
    return target


def fields_only(program: Node) -> Node:
    """Keep the nouns and the continuous fields: an order becomes the field it leans toward."""

    def soften(node: Node) -> Node:
        if isinstance(node, tree.Nth | tree.First):
            if node.anchor is not None:
                relation = {"nearest": "near", "farthest": "far"}.get(node.order, node.order)
                return tree.Relate.model_validate({"of": node.of, "relation": relation, "anchor": node.anchor})
            if node.order == "medium":
                return node.of
            if node.order in ("largest", "longest", "widest", "tallest"):
                return tree.Is(of=node.of, attribute="large")
            if node.order in ("smallest", "shortest", "narrowest"):
                return tree.Is(of=node.of, attribute="small")
            return tree.At.model_validate({"of": node.of, "place": node.order})
        if isinstance(node, tree.Line):
            return tree.At.model_validate({"of": node.of, "place": "center" if "middle" in node.side else node.side})
        return node.of if isinstance(node, tree.Take | tree.All | tree.Band) else node

    if isinstance(program, tree.Not):
        return program
    return soften(
        program.model_copy(update={name: fields_only(child) for name, child in tree.subsets(program).items()})
    )


def as_guess(program: Node, scene: Scene) -> Node:
    """The program of a best guess: only its fields, with nothing about metres or about what the scene lacks."""
    missing = [noun for noun in tree.nouns(program) if not scene.named[noun].any()]
    return fields_only(without_anchors(without_metres(program), missing))


def may_guess(program: Node, *, exhaustive: bool) -> bool:
    """Whether the closest fit is a fair answer when nothing fits.

    It never is for a group, which may truly be empty, nor against a negation or a measurement. There is no fifth of
    three ships, either. If the candidates are all that there are (`exhaustive`), nothing stands in for being inside.
    """
    nodes = list(tree.walk(program))
    return not (
        tree.is_group(program)
        or any(isinstance(node, tree.Not | tree.Metric | tree.Band | tree.Tally) for node in nodes)
        or any(node.counts_peers and getattr(node, "n", 1) > 1 for node in nodes)
        or (
            exhaustive and any(getattr(node, "relation", "") in ("inside", "same_row", "same_column") for node in nodes)
        )
    )
