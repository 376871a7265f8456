"""Every setting and tuned constant. A run saves the values that it used."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from deixis.errors import InputError, one_line
from deixis.files import read_text

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Number = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    """A misspelt setting is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Photo(Section):
    """The executor in a view from the ground, where things recede and people place them more loosely than on a map.

    A name that `Selection` has too means the same here.
    """

    area_power: Weight = 0.4
    prominence_width: Positive = 0.5
    side_slope: Weight = 8.0
    wrong_half: Share = 0.1  # The fit of "left" is multiplied by this in the right half.
    off_axis_width: Positive = 0.2  # How far "top" may stray sideways.
    center_width: Positive = 0.12
    center_height: Weight = 0.6
    flanked: Weight = 1.3  # "The middle one" has one of its kind on each side,
    balanced: Weight = 0.3  # and as many on one as on the other.
    back_slope: Weight = 5.0
    row_gap: Share = 0.2  # The least gap between rows, as a share of what it is on a map.
    behind_size: Weight = 0.3  # What is behind another object looks smaller than it.
    direction_focus: Weight = 8.0
    direction_fading: Weight = 3.0

    stature: Weight = 8.0  # Logits for a head that is one body's height over the others'.
    shorter: Share = 0.5  # How much of a child's lean a boy, a girl or a woman gets.
    posture_height: Weight = 7.0
    posture_shape: Weight = 1.0
    cut_margin: Share = 0.015  # The frame cuts a box that comes this near its edge.
    cut_floor: Share = 0.4  # The fit of a "partial" object that the frame does not cut,
    gear_floor: Share = 0.05  # and of a batter with no bat.


class Selection(Section):
    """The executor and the search. Lengths are shares of the frame unless they say otherwise."""

    method: Literal["ranking", "search", "sampling"] = "search"
    contexts: Number = 32  # The budget of the search.
    seed: Annotated[int, Field(ge=0)] = 0
    sharpness: Positive = 2.0  # Scores are raised to this before they are read as chances.
    noun_similarity: Share = 0.45  # The least cosine at which an embedding may join two names.

    doubt_score: Positive = 0.42  # A box with this score is as likely false as real,
    doubt_share: Positive = 0.6  # or one with this share of its class's best, if that is lower.
    doubt_softness: Positive = 0.1
    duplicate_iou: Share = 0.5
    score_power: Weight = 0.7
    area_power: Weight = 0.6  # People mean large, central things more often than others.
    prominence_width: Positive = 0.6
    background_area: Positive = 0.045  # In a view from the ground, what is under this share of the frame,
    background_share: Positive = 0.7  # and under this share of the largest of its kind, is seldom meant;
    background_softness: Positive = 0.12
    background_weight: Share = 0.1
    speck_factor: Positive = 0.45  # and what is this much smaller again is not counted.
    alone: Share = 0.3  # With no noun, the weight of the only one of its kind, which would have been named.

    cell_half: Positive = 0.19  # Half the width of the middle cell of the frame.
    cell_softness: Positive = 0.004
    cell_size_softness: Weight = 0.05
    side_slope: Weight = 3.0
    across_floor: Share = 0.05
    center_width: Positive = 0.2
    center_height: Weight = 0.7  # Being off centre matters less up and down than sideways.
    center_among: Weight = 0.1  # The middle of a group, beside the middle of the frame.
    depth_size: Weight = 0.5
    depth_slope: Weight = 8.0

    tiny_area: Positive = 0.0013
    small_area: Positive = 0.02
    large_area: Positive = 0.08
    huge_area: Positive = 0.4
    size_width: Positive = 0.4  # In natural logarithms of area, as are the next and ratio_width.
    size_softness: Positive = 0.3
    size_relative: Weight = 1.0  # The weight of size among peers, beside size in the frame.
    ratio_width: Positive = 0.2
    slight_ratio: Positive = 1.6
    much_ratio: Positive = 2.0
    attribute_floor: Share = 0.1  # The fit of a candidate of the wrong colour or shape.
    # From above, what is told by its looks alone is seldom the large or central one, or the speaker would have said so.
    # With no pixels to judge by, this mild lean to the edge takes the place of prominence.
    outward_lean: Weight = 0.3

    direction_focus: Weight = 30.0
    direction_fading: Weight = 1.0
    near_gap: Positive = 0.5  # In object lengths, as is the next.
    near_reach: Positive = 1.5
    near_frame: Weight = 0.08
    contact_floor: Positive = 0.1

    photo: Photo = Photo()


class Lookalikes(Section):
    """The search for look-alikes, from the user's examples or from the surest named region."""

    window: Number = 1200  # Larger pictures are searched in windows of this side.
    least_size: Positive = 24  # A picture is halved or doubled until the smallest class is about this many pixels.
    window_overlap: Annotated[float, Field(ge=0, le=0.8)] = 0.15
    shrinkage: Positive = 0.2
    unlabelled_bar: Positive = 0.3  # Background more like the class than this may be an object.
    least_heat: Positive = 0.15
    peak_share: Share = 0.4
    most_peaks: Number = 300  # In one window, so also the most objects that it can yield.
    size_range: Annotated[float, Field(gt=1)] = 3.5
    shortlist_share: Share = 0.3
    most_crops: Number = 400
    crops_each: Number = 3

    surround_weight: Weight = 0.9  # The terms of a region's score, beside its own heat.
    quality_weight: Weight = 0.2
    size_weight: Weight = 0.2
    stretch_weight: Weight = 0.1
    crop_weight: Weight = 0.9
    misfit_weight: Weight = 0.5
    stranger_weight: Weight = 0.3
    overlap: Share = 0.5
    nested: Share = 0.6

    surest: Number = 3  # Finds that set the size for a second round.
    surest_share: Share = 0.8
    threshold: Weight = 0.45  # The class is absent if its best score is lower.
    thorough_threshold: Weight = 0.38
    best_score: Share = 0.76
    keep_share: Share = 0.4  # Candidates are kept down to this share of the best score.

    def bar(self, effort: str) -> float:
        """The least score of a class's best find."""
        return {"normal": self.threshold, "thorough": self.thorough_threshold}.get(effort, 0.0)


class Proposals(Section):
    """Detection from text alone."""

    scorer: str | None = None  # A CLIP-style checkpoint; without one, the VLM names the regions.
    side: Annotated[int, Field(ge=256)] = 1280  # A larger picture is reduced to this.
    grid: Number = 9  # SAM is prompted on this grid, and at this many peaks of contrast.
    peaks: Number = 48

    contrast_weight: Weight = 3.0  # The terms of objectness, beside SAM's opinion and rarity.
    border_weight: Weight = 1.5
    area_weight: Weight = 0.15
    largest_share: Positive = 0.22
    smallest_side: Positive = 25

    named: Number = 12  # Regions shown to the scorer.
    variety: Weight = 0.6
    alike_from: Annotated[float, Field(ge=0, lt=1)] = 0.6
    crop_margin: Positive = 1.4
    other_names: tuple[str, ...] = (
        "building", "tree", "road", "field", "river", "parking lot", "house", "shadow", "pool", "car", "truck",
        "boat", "plane", "bridge", "dock", "tank", "circle", "track", "stadium", "tennis court", "baseball field",
        "basketball court", "person", "table", "wall",
    )  # fmt: skip
    # A small VLM has no word for some things seen from above, but does name their shape.
    looks_like: dict[str, tuple[str, ...]] = {
        "storage tank": ("circle", "circular"),
        "chimney": ("circular", "tower"),
        "expressway service area": ("parking lot",),
        "dam": ("bridge", "wall"),
    }
    # From above: the least and most of length over width, then of the share of the convex hull that is filled.
    shapes: dict[str, tuple[Positive, Positive, Share, Share]] = {
        "airplane": (1, 2, 0.3, 0.75), "ship": (2.4, 10, 0.82, 1), "car": (1.6, 3, 0.88, 1), "truck": (2, 7, 0.85, 1),
        "storage tank": (1, 1.2, 0.92, 1), "chimney": (1, 1.8, 0.9, 1), "roundabout": (1, 1.3, 0.9, 1),
        "tennis court": (1.7, 2.6, 0.92, 1), "basketball court": (1.3, 2.1, 0.92, 1), "stadium": (1, 1.9, 0.88, 1),
        "baseball field": (1, 1.45, 0.88, 1), "ground track field": (1.5, 2.5, 0.9, 1), "dam": (2.5, 40, 0.4, 1),
        "bridge": (3, 40, 0.7, 1), "overpass": (2.5, 40, 0.7, 1), "harbor": (2, 40, 0.4, 1),
    }  # fmt: skip
    shape_weight: Weight = 2.0
    solidity_weight: Weight = 3.0
    shape_most: Weight = 1.0  # A wrong shape costs at most this: seen from the side, things have others.
    unlike_doubt: Positive = 0.1
    belief_power: Weight = 1.0
    objectness_power: Weight = 2.0
    whole_factor: Positive = 3.0  # A region may take the score of a part of it, up to this many times its own.
    twin_likeness: Share = 0.6
    twin_quality: Share = 0.85

    alike_factor: Positive = 1.2  # A look-alike's score, from its chance.
    unlike_share: Share = 0.6
    best_score: Share = 0.7
    keep_share: Share = 0.1
    threshold: Share = 0.3  # The noun is absent if no region is believed this much.
    thorough_threshold: Share = 0.03

    def bar(self, effort: str) -> float:
        """The least belief in the likeliest region."""
        return {"normal": self.threshold, "thorough": self.thorough_threshold}.get(effort, 0.0)


class Spread(Section):
    """From the surest named region to its like. The weights are those of a chance's logit."""

    shrinkage: Positive = 10.0
    peak_share: Share = 0.3
    most_peaks: Number = 80
    most_crops: Number = 100
    rounds: Number = 2
    sure: Share = 0.6
    most_known: Number = 6
    heat_weight: Weight = 7.0
    crop_weight: Weight = 7.0
    size_weight: Weight = 7.0
    stretch_share: Weight = 0.3
    quality_weight: Weight = 1.5
    bar: float = 7.5


class LandCover(Section):
    """Classes for every pixel, from a checkpoint or from examples."""

    tile: Annotated[int, Field(ge=64, le=2048)] = 532
    colour_weight: Weight = 0.5  # Of a cell's colour, beside its features.
    other_below: float = 0.05  # Unlabelled ground less like every example than this is a class of its own.


class Detection(Section):
    """Detection checkpoints and commands."""

    threshold: Share = 0.15
    closed_set_factor: Positive = 3.0  # Closed-set scores run higher than open-vocabulary ones.
    thorough_share: Share = 0.6
    overlap: Share = 0.5
    tile: Annotated[int, Field(ge=64)] = 768
    tile_overlap: Annotated[float, Field(ge=0, le=0.8)] = 0.2
    command_timeout: Positive = 600

    def bar(self, effort: str) -> float:
        """The least score of a box."""
        return self.threshold * {"normal": 1, "thorough": self.thorough_share}.get(effort, self.thorough_share**4)


class Segmentation(Section):
    """From boxes to masks."""

    side: Annotated[int, Field(ge=256, le=2048, multiple_of=256)] = 512  # SAM 2's input, in pixels.
    zoom: Annotated[float, Field(ge=1)] = 3.0  # The view is this many times an object's size,
    shared_zoom: Annotated[float, Field(ge=1)] = 8.0  # or up to this many where neighbours share it.
    fit_weight: Weight = 2.0  # A mask's fit to the box, beside SAM's own opinion and its stability.
    hint_weight: Weight = 1.0
    fill_weight: Weight = 0.3
    blend: Positive = 0.1  # The lower, the more the best mask alone decides.
    threshold: float = -0.5
    fill_holes: bool = True  # SAM often leaves the field out of a track, and the deck out of a ship.
    speck_share: Share = 0.05
    most_zoomed: Number = 24  # A larger group keeps the outlines that its detector drew.
    most_measured: Number = 200  # Candidates outlined just to measure a colour or shape.


class Vlm(Section):
    """How the VLM is reached, and how far it is believed."""

    base_url: str | None = None
    key_variable: str = "DEIXIS_API_KEY"
    timeout: Positive = 120
    retries: Annotated[int, Field(ge=0, le=20)] = 3
    retry_wait: Weight = 0.5
    longest_wait: Weight = 60
    capable: bool | None = None  # May it reject, compile and draw boxes? Unset: unless its name says it is tiny.
    boxes: Literal["auto", "pixels", "thousandths", "fractions"] = "auto"

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not url.isprintable():
                raise ValueError("it should look like http://127.0.0.1:8000/v1")
            if parts.username or parts.password or parts.query:
                raise ValueError("it is saved with each run, so put credentials in DEIXIS_API_KEY instead")
        return url


class Agent(Section):
    """The loop and its budgets."""

    verify: Literal["off", "each", "choice"] = "each"  # Yes or no for each candidate, or one choice among marks.
    accept: Share = 0.5  # An answer this confident is not verified.
    tie_share: Share = 0.7  # A weak verifier only chooses among candidates this close to the best.
    most_verified: Number = 3
    most_marks: Number = 12
    reject_below: Share = 0.3
    revisions: Annotated[int, Field(ge=0)] = 3
    compile_tries: Number = 3
    unused_word: Share = 0.8  # Confidence is multiplied by this for each word not used,
    descriptive_word: Share = 0.99  # by this for each that only describes,
    weaker_rung: Share = 0.6  # and by this for a dropped clause, twice for fields alone.
    steps: Number = 12  # The budgets of the model policy.
    tokens: Number = 60_000
    seconds: Positive = 300
    images_kept: Number = 1  # Beside the first, which boxes refer to.
    refinements: Annotated[int, Field(ge=0)] = 1

    def understood(self, unused: int, descriptive: int) -> float:
        """What a confidence is multiplied by, for so many words that played no part."""
        return self.unused_word ** min(unused, 4) * self.descriptive_word ** min(descriptive, 10)


class Config(Section):
    """The models, the inputs that hold for a whole run, and the sections above."""

    profile: Literal["auto", "cpu", "gpu"] = "auto"
    device: str = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    policy: Literal["scripted", "model"] = "scripted"
    detector: str | None = None  # Unset models are the profile's.
    segmenter: str | None = None
    vlm: str | None = None
    compiler: str | None = None
    features: str = "facebook/dinov2-small"
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    always_answer: bool = False
    bands: tuple[int, ...] | None = None
    gsd: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    bbox: str | None = None
    land_cover: str | None = None  # A class raster, a folder of them, a checkpoint, or "examples".
    legend: str | None = None
    cache: bool = True
    cache_megabytes: Number = 2048

    selection: Selection = Selection()
    lookalikes: Lookalikes = Lookalikes()
    proposals: Proposals = Proposals()
    spread: Spread = Spread()
    cover: LandCover = LandCover()
    detection: Detection = Detection()
    segmentation: Segmentation = Segmentation()
    chat: Vlm = Vlm()
    agent: Agent = Agent()

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.chat.base_url and not (self.vlm or self.compiler):
            raise ValueError("--base-url needs --vlm, the model's name on that server")
        if self.legend is not None and not self.land_cover:
            raise ValueError("--legend needs --land-cover, the class raster that it explains")
        return self


PROFILES = {
    "cpu": {
        "detector": "proposals",
        "segmenter": "facebook/sam2.1-hiera-tiny",
        "vlm": "HuggingFaceTB/SmolVLM-256M-Instruct",
    },
    "gpu": {
        "detector": "proposals",
        "segmenter": "facebook/sam2.1-hiera-large",
        "vlm": "Qwen/Qwen3-VL-8B-Instruct",
    },
}


def load_config(path: Path | None = None, base_url: str | None = None, **options: Any) -> Config:
    """The defaults, under a TOML file's settings, under the options that are not None."""
    try:
        settings = tomllib.loads(read_text(path)) if path else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {one_line(error)}.") from error
    settings |= {name: value for name, value in options.items() if value is not None}
    if base_url is not None and isinstance(settings.setdefault("chat", {}), dict):
        settings["chat"]["base_url"] = base_url
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise InputError(
            f"Bad setting: {one_line(error)}. Correct it{f' in the options or in {path}' if path else ''}."
        ) from None


def as_toml(config: Config) -> str:
    """A file that `--config` reads back."""
    return tomli_w.dumps(config.model_dump(mode="json", exclude_none=True))
