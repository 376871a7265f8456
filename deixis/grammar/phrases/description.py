"""What a noun phrase has said so far, and the program that it comes to."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

from deixis.grammar.refusals import Declined
from deixis.grammar.words.lexicon import OPPOSITES, POSES, POSTURES
from deixis.notices import Option
from deixis.program import tree
from deixis.program.tree import Node
from deixis.vocabulary.nouns import MEANINGS, PARTICULAR, WORN, is_animate, is_cover, key

_STRAIGHT = ("left", "right", "top", "bottom", "north", "south", "east", "west")


@dataclass(frozen=True)
class Clause:
    """An operator that waits for the set it narrows."""

    op: str
    arguments: dict[str, Any]
    negated: bool = False

    def on(self, node: Node) -> Node:
        """Apply the operator, whatever its sign."""
        return cast(Node, tree.OPERATORS[self.op].model_validate({"of": node, **self.arguments}))

    def as_cut(self) -> "Clause | None":
        """The clause that cuts regions where this one would keep or drop them whole, if there is one."""
        if self.op in ("within", "beyond"):
            return Clause("clip", self.arguments | {"reach": self.op})
        if self.op == "at" and not self.negated and self.arguments["place"] in (*tree.DIRECTIONS, "center"):
            return Clause("part", self.arguments)
        return None


@dataclass
class Description:
    """Words arrive in any order; `program` applies them in one: filters, rows, order, count."""

    words: list[str] = field(default_factory=list)
    clauses: list[Clause] = field(default_factory=list)
    colours: list[str] = field(default_factory=list)
    poses: list[str] = field(default_factory=list)
    exceptions: list[Node] = field(default_factory=list)
    line: tuple[int, str] | None = None
    base: Node | None = None  # The set that it chooses from, if that is not all that its noun names.
    before_noun: int = 0  # How many of its clauses stood before its noun.
    whole_line: str | None = None  # It names the whole row or column of the one object that it describes.
    corners: bool = False  # It names the objects at the four corners of its set.
    rank: int | None = None
    last_rank: int | None = None  # With `rank`, the end of a range.
    order: str | None = None
    order_anchor: Node | None = None
    count: int | None = None
    plural: bool = False  # Said by a word such as "all".
    plural_noun: bool = False
    bare: bool = False  # It has no article.
    definite: bool = False  # Its article is "the".
    indefinite: bool = False  # Its article is "a" or "an".
    countable: bool = False  # A word such as "patch" makes one of a mass noun.
    accompanied: bool = False  # It holds or wears something, so "and" may add to that.
    open_ended: bool = False  # Its last anchor has no "the", so "and" may bring in a second anchor.
    incidental: bool = False  # It is an anchor that goes with its subject, so a place after it is the subject's.
    hosts: bool = False  # It is an anchor that its subject is on or in, so an order after it is the subject's.
    pronoun: bool = False
    inherited: str = tree.ANYTHING

    @property
    def noun(self) -> str:
        """The head noun; "the left one" borrows the noun before it."""
        return " ".join(self.words) or self.inherited

    @property
    def head(self) -> str:
        """The last word of the noun."""
        return self.noun.split()[-1]

    @property
    def group(self) -> bool:
        """Whether it names several objects."""
        return self.count > 1 if self.count else self.plural or self.plural_noun

    @property
    def mass(self) -> bool:
        """Whether it names a kind of ground, such as forest, and no single lake or patch of it."""
        return is_cover(self.noun) and key(self.noun) not in PARTICULAR and not (self.countable and not self.group)

    @property
    def worn(self) -> bool:
        """Whether it names clothing or a part of the body."""
        return bool(self.words) and self.words[-1] in WORN

    @property
    def animate(self) -> bool:
        """Whether it can have a posture. A vase that sits on a table has none."""
        return self.worn or self.noun == tree.ANYTHING or is_animate(self.head)

    @property
    def apt_poses(self) -> list[str]:
        """The poses said of it that it can have."""
        return [word for word in self.poses if self.animate or word not in POSTURES]

    @property
    def could_wear(self) -> bool:
        """False for a thing that is known to wear nothing: a plane's apron is a place."""
        return self.animate or key(self.head) not in MEANINGS

    @property
    def only_colour(self) -> bool:
        """Whether it is the "red" of "the man in red"."""
        return bool(self.colours) and not (self.words or self.pronoun)

    @property
    def located(self) -> bool:
        """Whether enough was said to single the object out, so that the rest may only describe."""
        return bool(self.order or self.line or self.corners or any(clause.op != "is" for clause in self.clauses))

    @property
    def empty(self) -> bool:
        """Whether nothing at all was said."""
        return not (
            self.words or self.pronoun or self.colours or self.poses or self.clauses or self.located or self.rank
        )

    def choose_from(self, pool: "Description") -> None:
        """Make it one or some of what an earlier phrase named."""
        node = pool.program(one=True)
        self.base, self.inherited, self.pronoun = node, pool.noun, True
        if not (pool.clauses or pool.located or pool.colours or pool.count or pool.base or pool.exceptions):
            self.base = None

    def count_outward(self) -> None:
        """Read "the second car to the right of the truck" as counting outward from the truck."""
        last = self.clauses[-1] if self.clauses else None
        if last and last.op == "relate" and not last.negated and last.arguments["relation"] in _STRAIGHT:
            self.order, self.order_anchor = last.arguments["relation"], self.clauses.pop().arguments["anchor"]

    def as_rest_of(self, subject: "Description") -> "Description":
        """An anchor as its subject sees it: left of "two other cars" is left of all the others, whichever two."""
        others = (self.count or 0) > 1 and self.head == subject.head and not self.located
        return replace(self, count=None, plural=True) if others else self

    def place(self, place: str, negated: bool = False) -> None:
        """Add a part of the frame, or two joined by a plus sign."""
        for part in place.split("+"):
            if (clause := Clause("at", {"place": part}, negated)) not in self.clauses:
                self.clauses.append(clause)

    def off_centre(self, side: str, anchor: "Description") -> bool:
        """Take "left of the centre" as a place, if it is one; "left of the centre one" has an anchor."""
        centre = [Clause("at", {"place": "center"})]
        if side not in tree.DIRECTIONS or anchor.words or anchor.pronoun or anchor.clauses != centre:
            return False
        if not (self.located or self.group or self.rank):
            self.rank_by("center")
        self.place(side)
        return True

    def rank_by(self, order: str, anchor: Node | None = None) -> None:
        """Set the order. Given two, as in "the largest ship farthest left", one becomes a filter."""
        order, _, depth = order.partition("+")
        if depth:
            self.place(depth)
        if self.order is None or self.order == order:
            self.order, self.order_anchor = order, anchor
        elif anchor is not None:
            self.clauses.append(
                Clause("relate", {"relation": "near" if order == "nearest" else "far", "anchor": anchor})
            )
        elif order in ("largest", "longest", "widest", "tallest", "smallest", "shortest", "narrowest"):
            small = order in ("smallest", "shortest", "narrowest")
            self.clauses.append(Clause("is", {"attribute": "small" if small else "large"}))
        else:
            self.place({"nearest": "front", "farthest": "back"}.get(order, order))

    def program(self, *, one: bool = False, clip: bool = False) -> Node:
        """Build the tree.

        Args:
            one: Make a singular phrase stand for exactly one, as it must in a list or an exception.
            clip: Cut regions where a distance or a part of the frame ends, rather than keep them whole.
        """
        if (self.rank or 0) > 0 and not self.order and not self.line:
            self.count_outward()
        if self.whole_line and not self.line and self.located:
            member = replace(self, whole_line=None, plural=False, plural_noun=False)
            rest = Clause("relate", {"relation": self.whole_line, "anchor": member.program()})
            return tree.Or(of=member.program(one=True), other=tree.All(of=rest.on(tree.Select(noun=self.noun))))
        if self.corners:
            each = (
                replace(self, corners=False, count=None, line=(1, row), order=side)
                for row in ("top", "bottom")
                for side in ("left", "right")
            )
            return tree.any_of([corner.program(one=True) for corner in each])
        if self.rank and self.last_rank and self.last_rank > self.rank > 0:
            upto, before = (
                replace(self, last_rank=None, count=n, rank=1).program(one=True)
                for n in (self.last_rank, self.rank - 1)
            )
            return upto if self.rank == 1 else tree.All(of=tree.And(of=upto, other=tree.Not(of=before)))
        if self.order == "medium" and self.group and not self.count:
            ends = [replace(self, order=order).program(one=True) for order in ("smallest", "largest")]
            return replace(self, order=None, exceptions=[*self.exceptions, *ends]).program()
        return self._built(one, clip)

    def _built(self, one: bool, clip: bool) -> Node:
        if clip and self.mass and any(clause.op == "band" for clause in self.clauses):
            raise Declined(
                'An area can be cut at a half or a quarter of the image, as in "in the top left"; use ',
                Option("bbox"),
                ".",
            )
        base: Node = tree.Select(noun=self.noun)
        node = self.base or base
        for attribute in dict.fromkeys(self.colours + [POSES[word] for word in self.apt_poses]):
            node = Clause("is", {"attribute": attribute}).on(node)
        rank, order, clauses = self.rank, self.order, list(self.clauses)
        sides = [c for c in clauses if c.op == "at" and not c.negated and c.arguments["place"] != "center"]
        sides.sort(key=lambda side: side.arguments["place"] in ("left", "right"))
        # "The second ship on the left" and "the two ships on the left" count from the left.
        if not order and (rank is not None or (sides and (self.count or 0) > 1)):
            in_column = self.line is not None and self.line[1] in ("left", "right", "middle_column")
            order = sides[-1].arguments["place"] if sides else "top" if in_column else "left"
            clauses = [clause for clause in clauses if not sides or clause is not sides[-1]]
            rank = abs(rank) if sides and rank else rank
        cuts = [cut for clause in clauses if (cut := clause.as_cut())] if clip and not order else []
        along_line = [c for c in clauses if self.line and c.op == "at" and not c.negated and not cuts]
        for clause in (clause for clause in clauses if not (cuts and clause.as_cut()) and clause not in along_line):
            node = tree.And(of=node, other=tree.Not(of=clause.on(base))) if clause.negated else clause.on(node)
        for exception in self.exceptions:
            node = tree.And(of=node, other=tree.Not(of=exception))
        for cut in cuts:
            node = cut.on(node)
        if cuts:
            return node
        if self.line:
            node = Clause("line", {"n": self.line[0], "side": self.line[1]}).on(node)
        for clause in along_line:  # "the middle one in the second row": rows are counted over them all.
            node = clause.on(node)
        if order:
            if self.order_anchor is None:
                order = {"nearest": "front", "farthest": "back"}.get(order, order)
            if rank and rank < 0:
                order = OPPOSITES.get(order, order)
            several = self.count is not None and self.count > 1
            n = self.count if several else 1 if rank is None else abs(rank)
            node = Clause("first" if several else "nth", {"n": n, "order": order, "anchor": self.order_anchor}).on(node)
            return tree.All(of=node) if one and not several else node
        if self.count is not None and self.count != 1:
            return tree.Take(of=node, n=self.count)
        if self.group or (self.mass and (self.bare or not clauses)):
            return tree.All(of=node)
        if node is self.base and not self.group:
            return node
        return tree.Take(of=node, n=1) if one else node
