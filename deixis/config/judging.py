"""The constants of the review: what is worth asking, and how much a verdict teaches."""

from typing import Annotated

from pydantic import Field

from deixis.config.section import Number, Positive, Section, Share, Weight


class Judging(Section):
    """A gain is the share of the answer that a sheet is expected to change."""

    least_gain: Share = 0.005  # A sheet with a lower gain is not worth asking.
    missed_share: Share = 0.3  # Of a class's objects, until a judge has searched for some.
    misdrawn_share: Share = 0.1  # Of an object's outline.
    close_ups: Annotated[int, Field(ge=1, le=36)] = 16  # On one sheet of objects, or of a sample's points.
    points: Annotated[int, Field(ge=1, le=36)] = 25  # On one sheet about a region.
    outline_rows: Annotated[int, Field(ge=1, le=8)] = 4
    view_objects: Positive = 32  # A sheet of gaps is at most this many objects wide,
    view_finds: Number = 60  # and has at most about this many on it.
    cell_finds: Positive = 16  # A cell of the sample has about this many finds.

    least_lessons: Number = 3  # Fewer verdicts than this teach nothing.
    bar_spread: Weight = 1.0  # How far verdicts may move the bar for objects, in logits,
    look_spread: Weight = 2.0  # and how far they may move the finds that look like theirs.
    unjudged_trust: Share = 0.1  # The map of objects' middles learns this much from ground that no judge has seen.
    searched_objects: Positive = 48  # It is half trusted once searched windows have held this many objects.
    middle_bar: Positive = 0.6  # A find gains if it has this much on that map, where the usual object has 1,
    middle_slope: Weight = 4.0  # by this many logits for each unit more.
    guess_bar: Positive = 0.8  # A peak of this height, where nothing was found, is guessed to be an object.
    point_noise: Positive = 0.3  # The variance of a verdict on a point, where on and off are 1 and -1.
