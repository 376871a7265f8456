"""The constants with which two dates are compared."""

from typing import Annotated

from pydantic import Field

from deixis.config.section import Positive, Section, Share


class Change(Section):
    """Lengths are in the pixels of the coarser image."""

    most_shift: Annotated[int, Field(ge=0, le=64)] = 10  # The earlier image is moved by up to this much to fit,
    least_fit: Share = 0.1  # if the edges of the two then correlate at least this well.
    slack: Annotated[int, Field(ge=0, le=16)] = 3  # Any one thing may still be this far out of place.
    alike: Share = 0.6  # A place whose detail correlates this well has not changed, whatever a detector says.
    akin: Share = 0.3  # Below this, signs of a thing that was not found are taken to be those of its neighbours.
    fainter: Share = 0.5  # A thing was not there if the signs of it were under this share of those on its own date.
    shared: Share = 0.3  # A find was there if the other date's finds cover this share of it.
    least_side: Positive = 3  # Things that are shorter than this cannot be compared.
    layer_chance: Share = 0.8  # That the two images tell rightly what has become of the objects of a layer.
