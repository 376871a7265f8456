"""The constants of each stage. They were chosen on development data, and few users need to change them."""

from typing import Annotated, Literal

from pydantic import Field

from deixis.config.section import Number, Overlap, Positive, Section, Share, Weight, setting


class Photo(Section):
    """What boxes show of depth and posture in a view from the ground."""

    back_slope: Weight = 5.0
    behind_size: Weight = 0.3  # What is behind another object looks smaller than it.
    posture_height: Weight = 7.0
    posture_shape: Weight = 1.0
    cut_margin: Share = 0.015  # The frame cuts a box that comes this near its edge.
    cut_floor: Share = 0.4  # The fit of a "partial" object that the frame does not cut.


class Selection(Section):
    """The executor and the search. Lengths are shares of the frame unless they say otherwise."""

    method: Literal["ranking", "search", "sampling"] = setting("ranking", "How doubt about candidates is weighed.")
    seed: Annotated[int, Field(ge=0)] = setting(0, "The seed of that search.")
    contexts: Number = 32  # The budget of the search.
    sharpness: Positive = 2.0  # Scores are raised to this before they are read as chances.
    noun_similarity: Share = 0.45  # The least cosine at which an embedding may join two names.

    doubt_score: Positive = 0.42  # A box with this score is as likely false as real,
    doubt_share: Positive = 0.6  # or one with this share of its class's best, if that is lower.
    doubt_softness: Positive = 0.1
    duplicate_iou: Share = 0.5
    score_power: Weight = 0.7
    area_power: Weight = 1.0  # People mean large, central things more often than others,
    prominence_width: Positive = 0.6
    prominence_floor: Share = 0.25  # Where words say more, whatever has this share of the top prominence is as good.

    cell_half: Positive = 0.19  # Half the width of the middle cell of the frame.
    cell_softness: Positive = 0.004
    cell_size_softness: Weight = 0.05
    side_slope: Weight = 3.0
    across_floor: Share = 0.1  # The share of its fit that "left" keeps in a corner.
    center_width: Positive = 0.2
    center_height: Weight = 0.7  # Being off centre matters less up and down than sideways.
    flanked: Weight = 1.3  # "The middle one" has one of its kind on each side,
    balanced: Weight = 0.3  # and as many on one side as on the other.
    depth_size: Weight = 0.5
    depth_slope: Weight = 8.0

    size_power: Weight = 1.0  # How fast the fit of "small" or "large" changes with area.
    ratio_width: Positive = 0.2  # In natural logarithms of area.
    slight_ratio: Positive = 1.6
    much_ratio: Positive = 2.0
    attribute_floor: Share = 0.1  # The fit of a candidate of the wrong colour or shape.

    direction_focus: Weight = 30.0
    direction_fading: Weight = 1.0
    near_gap: Positive = 0.5  # In object lengths, as are the next two.
    near_reach: Positive = 1.5
    owning_reach: Positive = 0.6
    near_frame: Weight = 0.08
    contact_floor: Positive = 0.1

    photo: Photo = Photo()


class Text(Section):
    """The relevance map that says where a noun is, from the noun alone."""

    windows: tuple[Number, ...] = (1, 9)  # The picture is seen once in about each of these numbers of windows.
    feature_side: Number = 560  # It is compared with itself as if it were a square of this many pixels.
    logit_scale: Positive = 40  # The cosines of the names are multiplied by this before they compete.
    smoothing: Positive = 8  # The higher this is, the more alike two cells must look to share their relevance.
    own_names: Number = 5  # A noun is also looked for under its synonyms and kinds, up to this many names.
    other_names: tuple[str, ...] = (
        "building", "house", "tree", "forest", "grass", "farmland", "bare ground", "desert", "water", "road",
        "parking lot", "shadow", "pavement", "car", "boat", "airplane", "bridge", "swimming pool", "tennis court",
        "basketball court", "baseball field", "soccer field", "storage tank", "dock", "railway", "person", "animal",
        "furniture", "food", "wall", "sky", "highway", "river", "sea", "lake", "runway", "truck", "driveway",
    )  # fmt: skip
    scene_names: tuple[str, ...] = ("aerial view", "satellite image")  # They take the plain ground from a noun.
    ground_names: tuple[str, ...] = (  # A region gives up the pixels to which one of these has a stronger claim.
        "water", "road", "vegetation", "forest", "grass", "farmland", "bare ground",
    )  # fmt: skip
    overhead_share: Share = 0.1  # A picture in which they have less chance than this is a view from the ground.
    even_relevance: Positive = 0.29  # With a peak this far over the background, a noun is as likely absent as present.
    colour_weight: Share = 0.75  # In the map of a region, the weight of a pixel's colour against that of its place.
    contest_share: Share = 0.2  # A region has no pixel where it has less chance than this against its best rival.

    side: Annotated[int, Field(ge=256)] = 1280  # The largest tile, in pixels,
    least_side: Annotated[int, Field(ge=128)] = 448  # the smallest,
    ground_side: Positive = 300  # and the metres that one should span, where the scale is known.
    tile_overlap: Overlap = 0.15
    least_cells: Weight = 2.0  # A crowd whose usual member covers fewer cells of the map is searched in smaller tiles.


class Lookalikes(Section):
    """The relevance map that says where things look like the user's examples."""

    window: Number = 1200  # A larger picture is searched in tiles of this side.
    least_size: Positive = 24  # A picture is halved or doubled until the smallest class is about this many pixels.
    shrinkage: Positive = 0.2
    unlabelled_bar: Positive = 0.3  # Ground that is more like the class than this may be an object, so it is no rival.
    common_share: Share = 0.03  # A class is common if this much of the unlabelled ground is clearly like it.
    even_peak: Positive = 0.6  # Where the map has this peak, the class is as likely absent as present.


class Objects(Section):
    """How a relevance map becomes objects. The weights are those of a proposal's objectness, which is a logit."""

    first_prompts: Number = 40  # SAM is prompted at this many points at first,
    box_prompts: Number = 6  # and with the boxes of this many blobs at each of two levels,
    view_zoom: Annotated[float, Field(gt=1)] = 1.2  # in a view that is this many times as wide as they are spread.
    most_prompts: Number = 400  # It gets up to this many more points where the map is left unexplained,
    most_views: Number = 9  # in up to this many closer views.
    crowd: Number = 12  # With this many objects, relevance is measured against the usual one and not the highest.

    inside: Weight = 7.2  # A proposal gains by the relevance under it,
    around: Weight = 3.0  # and loses by that in a ring around it.
    quality: Weight = 3.5  # It gains if SAM is sure of it,
    edge: Weight = 1.25  # if its outline follows an edge,
    evenness: Weight = 3.7  # if its cells look alike,
    solidity: Weight = 1.8  # and if it is convex.
    shade: Weight = 1.7  # It loses if it is as dark as a shadow.
    area: Weight = 0.35  # It gains by the logarithm of its area,
    extent: Weight = 0.6  # and by this much more against those that it overlaps, so that a whole beats its parts,
    grouping: Weight = 1.3  # unless it holds objects that are repeated.
    similarity: Weight = 2.2  # It gains from another one like it,
    other_size: Weight = 0.45  # and loses by differing from the best ones in size
    other_look: Weight = 1.9  # and in look.
    example_look: Weight = 4.0  # It gains by looking, as a whole, like examples on other pictures.
    shadow: Weight = 4.5  # It loses by being darker than a better one beside it.

    gap: Positive = 2.2  # A proposal is taken as real if its objectness is within this much of the best.
    coverage: Weight = 6.5  # That gap grows by this times the share of the picture that is relevant.
    temperature: Positive = 0.7
    reliable: float = 10.5  # From text alone, an outline with this objectness is as likely wrong as right.
    own_relevance: Share = 0.75  # A find is doubted if it had less than this share of the usual before the smoothing.
    contact: Positive = 0.04  # A find is a part of a larger one, unlike it, that takes up this share of its ring.
    least_disc: Positive = 0.7  # In a clump, a disc with less than this share of the usual radius is only a bump.
    support: Share = 0.6  # In a round crowd, a place with this share of the usual support and no find is a member.

    def from_the_ground(self) -> "Objects":
        """From above, a thing is mostly one even, convex and lit surface. From the ground, only its parts are."""
        return self.model_copy(update={"evenness": 0, "solidity": 0, "shade": 0, "extent": 2 * self.extent})

    def with_examples(self, *, here: bool) -> "Objects":
        """Examples show how dark a class is and what shape it has. Those on other pictures fit it less closely."""
        shown = {"solidity": 0, "shade": 0, "other_size": 2 * self.other_size}
        return self.model_copy(update=shown | {"gap": self.gap + (not here)})


class LandCover(Section):
    """Classes for every pixel, from a checkpoint or from examples."""

    tile: Annotated[int, Field(ge=64, le=2048)] = 532
    colour_weight: Weight = 0.5  # Of a cell's colour, beside its features.
    mask_quality: Share = 0.5  # The chance that a class which is mapped from examples is about right.
    other_below: float = 0.05  # Unlabelled ground less like every example than this is a class of its own.


class Detection(Section):
    """Detection checkpoints and commands."""

    threshold: Share = setting(0.15, "The least score of a detection checkpoint's or command's box.")
    closed_set_factor: Positive = 3.0  # Closed-set scores run higher than open-vocabulary ones.
    thorough_share: Share = 0.6
    overlap: Share = 0.5
    tile: Annotated[int, Field(ge=64)] = setting(768, "The side, in pixels, of the tiles that such a detector sees.")
    tile_overlap: Overlap = 0.2
    command_timeout: Positive = setting(600, "The seconds that a detector command may take.")

    def bar(self, effort: str) -> float:
        """The least score of a box."""
        return self.threshold * {"normal": 1, "thorough": self.thorough_share}.get(effort, self.thorough_share**4)


class Segmentation(Section):
    """From boxes to masks."""

    side: Annotated[int, Field(ge=256, le=2048, multiple_of=256)] = 512  # SAM 2's input, in pixels.
    zoom: Annotated[float, Field(ge=1)] = 3.0  # The view is this many times an object's size,
    shared_zoom: Annotated[float, Field(ge=1)] = 4.5  # or up to this many where neighbours share it,
    crowd_zoom: Annotated[float, Field(ge=1)] = 8.0  # or this many in a crowd.
    inset: Share = 0.04  # SAM tends to reach past a box, so each side of its prompt is moved in by this share.
    fit_weight: Weight = 2.0  # A mask's fit to the box, beside SAM's own opinion and its stability.
    hint_weight: Weight = 1.0
    fill_weight: Weight = 0.3
    blend: Positive = 0.1  # The lower, the more the best mask alone decides.
    threshold: float = -0.5
    fill_holes: bool = setting(True, "Whether to fill the holes that belong to an object, such as a track's field.")
    speck_share: Share = 0.05  # A piece or a hole with less than this share of a mask's area is noise.
    hole_share: Share = 0.7  # A larger hole is filled if its relevance is this far from the ground's to the mask's.
    most_zoomed: Number = 24  # More objects of a class than this are a crowd, and keep their detector's outlines.
    most_measured: Number = 200  # The most candidates that are outlined just to measure a size, colour or shape.
