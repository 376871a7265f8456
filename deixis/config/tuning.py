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
    """The heat map that says where a noun is, from the noun alone."""

    windows: tuple[Number, ...] = (1, 4, 9)  # The picture is seen once in about each of these numbers of windows.
    feature_side: Number = 560  # It is compared with itself as if it were a square of this many pixels.
    sharpness: Positive = 60  # The cosines of the names are multiplied by this before they compete.
    smoothing: Positive = 8  # The higher this is, the more alike two cells must look to share their heat.
    levelling: Positive = 0.6  # Heat is raised to this power, so that the clearest object does not outshine the rest.
    own_names: Number = 5  # A noun is also looked for under its synonyms and kinds, up to this many names.
    other_names: tuple[str, ...] = (
        "building", "house", "tree", "forest", "grass", "farmland", "bare ground", "desert", "water", "road",
        "parking lot", "shadow", "pavement", "car", "boat", "airplane", "bridge", "swimming pool", "tennis court",
        "basketball court", "baseball field", "soccer field", "storage tank", "dock", "railway", "person", "animal",
        "furniture", "food", "wall", "sky", "highway", "river", "sea", "lake", "runway", "truck", "driveway",
    )  # fmt: skip
    scene_names: tuple[str, ...] = ("aerial view", "satellite image")  # They take the ground's heat from an object.
    even_peak: Share = 0.28  # Where the hottest cell has this heat, the noun is as likely absent as present.
    least_belief: Share = 0.2  # A noun with less chance than this of being present is absent,
    faint_belief: Share = 0.005  # unless it has this much,
    clear_crop: Share = 0.8  # and a close crop of its best candidate has this chance of showing it.
    wrong_crop: Share = 0.02  # A doubtful winner is rejected if its crop has less chance than this.
    crop_margin: Positive = 1.3  # A crop that is judged is this many times as wide as its object.
    even_region_peak: Share = 0.13  # The same as `even_peak`, for a region such as water.
    region_heat: Share = 0.2  # Ground that is this hot always belongs to the region.

    side: Annotated[int, Field(ge=256)] = 1280  # The largest tile, in pixels,
    least_side: Annotated[int, Field(ge=128)] = 448  # the smallest,
    ground_side: Positive = 300  # and the metres that one should span, where the scale is known.
    tile_overlap: Overlap = 0.15
    least_cells: Weight = 2.0  # A crowd whose usual member covers fewer cells of heat is searched in smaller tiles.


class Lookalikes(Section):
    """The heat map that says where things look like the user's examples."""

    window: Number = 1200  # A larger picture is searched in tiles of this side.
    least_size: Positive = 24  # A picture is halved or doubled until the smallest class is about this many pixels.
    window_overlap: Overlap = 0.15
    shrinkage: Positive = 0.2
    unlabelled_bar: Positive = 0.3  # Ground that is more like the class than this may be an object, so it is no rival.
    common_share: Share = 0.03  # A class is common if this much of the unlabelled ground is clearly like it.
    even_peak: Positive = 0.6  # Where the hottest cell has this heat, the class is as likely absent as present.
    least_belief: Share = 0.2


class Objects(Section):
    """How a heat map becomes objects. The weights are those of a region's merit, which is a logit."""

    hot: Share = 0.4  # SAM is prompted where the heat has this share of its peak,
    first_prompts: Number = 40  # at this many points at first,
    most_prompts: Number = 600  # and at up to this many more where heat is left over,
    most_views: Number = 9  # in up to this many closer views.
    glance_prompts: Number = 10  # A faint noun gets only this many, until a crop has shown that it is there.
    crowd: Number = 12  # With this many objects, heat is measured against the usual one and not the hottest.
    crowd_islands: Number = 30  # This many separate hot places are a crowd too, however few objects are found at first.

    heat_weight: Weight = 8.0
    surround_weight: Weight = 2.7
    quality_weight: Weight = 2.5
    solidity_weight: Weight = 5.0
    evenness_weight: Weight = 4.0
    edge_weight: Weight = 0.75
    shade_weight: Weight = 2.5
    border_weight: Weight = 2.0  # Ground runs off a picture, and objects seldom do.
    agreement_weight: Weight = 0.3
    area_weight: Weight = 0.25
    whole_weight: Weight = 0.4  # Area weighs this much more between regions that overlap, so a whole beats its parts.
    twin_weight: Weight = 1.5
    other_size_weight: Weight = 0.5
    larger_weight: Weight = 0.5  # To be larger than the best regions costs this much more, as it may be their ground.
    other_look_weight: Weight = 3.0
    example_size_weight: Weight = 1.7  # With examples, this takes the place of `other_size_weight`,
    example_form_weight: Weight = 0.9  # and a region also loses by having a form that no example has,
    example_look_weight: Weight = 4.0  # and gains by looking like them as a whole.
    merit_gap: Positive = 2.2  # A region is taken as real if it is within this much merit of the best,
    example_gap: Positive = 3.5  # or within this much if there are examples on other pictures,
    crowd_gap: Positive = 4.5  # or within this much in a crowd, whose members vary more.
    leader_gap: Weight = 1.2  # That gap grows by this times the logarithm of the number of regions near the best,
    cover_gap: Weight = 4.0  # and by this times the share of the picture that is hot.
    least_fit: Share = 0.35  # A region is doubted if its IoU with every island of heat is under this,
    misfit_weight: Weight = 8.0  # and loses this much merit for each unit that it falls short.
    unclear: Share = 0.5  # It gains from a better fit if the noun has more chance than this against its best rival,
    clear: Share = 0.7  # and gains in full from this chance on.
    hot_rest: Share = 0.8  # If the rest of a region has this share of the heat of its best part,
    hot_whole_gain: Weight = 1.0  # the region gains up to this much merit against that part.
    scrap_share: Positive = 0.25  # A region that lies between the limbs of better ones with this share of its area
    scrap_weight: Weight = 5.0  # loses this much merit.
    row_twins: Number = 3  # A find is a row if it holds this many twins of an object that stands alone,
    row_likeness: Share = 0.5  # and they are this nearly twins of each other.
    disc_radius: Positive = 0.7  # In a clump, a disc that is smaller than this share of the usual object is a bump,
    disc_shade: Share = 0.7  # and one with less than this share of its lightness is a shadow.
    least_support: Share = 0.15  # In a round crowd, a find with less than this share of the usual support is doubted,
    member_support: Positive = 0.6  # and a place with this share of it and no find is taken for a missed member.
    merit_softness: Positive = 0.7
    sound_merit: float = 18.5  # From text alone, an outline with this merit is as likely wrong as right.

    def at_a_glance(self) -> "Objects":
        """The settings of a quick search for the one best object, with few prompts and no closer views."""
        return self.model_copy(update={"first_prompts": self.glance_prompts, "most_prompts": 0})


class LandCover(Section):
    """Classes for every pixel, from a checkpoint or from examples."""

    tile: Annotated[int, Field(ge=64, le=2048)] = 532
    colour_weight: Weight = 0.5  # Of a cell's colour, beside its features.
    soundness: Share = 0.5  # The chance that a class which is mapped from examples is about right.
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
    fill_holes: bool = setting(True, "Whether to fill the holes in an object's mask, such as the field in a track.")
    speck_share: Share = 0.05
    most_zoomed: Number = 24  # More objects of a class than this are a crowd, and keep their detector's outlines.
    most_measured: Number = 200  # The most candidates that are outlined just to measure a size, colour or shape.
