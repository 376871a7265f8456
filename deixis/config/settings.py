"""What a user sets: the models, the inputs that hold for a whole run, and how the agent behaves."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.fields import FieldInfo

from deixis.config.agent import Agent
from deixis.config.change import Change
from deixis.config.forms import LOWER_CASE, Bands, ClassNames, Extent
from deixis.config.judging import Judging
from deixis.config.models import Precision, Vlm
from deixis.config.section import Number, Offer, Section, setting
from deixis.config.tuning import Detection, LandCover, Lookalikes, Objects, Segmentation, Selection, Text
from deixis.errors import InputError
from deixis.notices import Option


class Config(Section):
    """Everything that decides an answer. A model that is not named is the profile's."""

    profile: Annotated[Literal["auto", "cpu", "gpu"], LOWER_CASE] = setting(
        "auto", "The set of default models: cpu or gpu.", Offer("NAME", "Models", "models.md")
    )
    device: Annotated[str, LOWER_CASE] = setting(
        "auto", "The device of local models: auto, cpu, cuda, cuda:1 or mps.", Offer("NAME", "Models")
    )
    precision: Precision = setting("auto", "The number format of local models.")
    int8: bool = setting(True, "Whether the image encoders multiply in 8 bits where a CPU would use float32.")
    policy: Annotated[Literal["scripted", "model"], LOWER_CASE] = setting(
        "scripted", "The policy that chooses actions: scripted or model.", Offer("NAME", "Models", "agent.md#policies")
    )
    detector: str | None = setting(
        None,
        "The detector that finds objects by name: text, a hub id, a folder, or command:...",
        Offer("MODEL", "Models", "models.md", methods=("__call__",)),
    )
    segmenter: str | None = setting(
        None, "The SAM checkpoint that draws outlines.", Offer("MODEL", "Models", methods=("encode", "decode"))
    )
    vlm: str | None = setting(
        None,
        "The vision-language model: a hub id, a folder, or a name on the server.",
        Offer("MODEL", "Models", "models.md", methods=("ask",)),
    )
    compiler: str | None = setting(
        None, "A language model for phrases that the grammar cannot read.", Offer("MODEL", "Models", methods=("ask",))
    )
    matcher: str = setting("google/siglip2-base-patch16-224", "The SigLIP checkpoint that matches words to pixels.")
    scorer: str | None = setting(None, "A CLIP-style checkpoint for the `region-text` baseline of `eval`.")
    features: str = setting("facebook/dinov2-small", "The model that says how alike two things look.")
    embedder: str = setting("sentence-transformers/all-MiniLM-L6-v2", "The model that matches nouns to labels.")
    always_answer: bool = setting(
        False, "Give the best guess, with a warning, in place of no answer.", Offer(control='"Always answer"')
    )
    view: Annotated[Literal["above", "ground"] | None, LOWER_CASE] = setting(
        None,
        "The side that the picture is seen from: above, or ground for a photograph.",
        Offer("NAME", "Image", "language.md#photographs", per_image=True, control='"View"'),
    )
    bands: Bands | None = setting(
        None,
        "The bands to show as red, green and blue, counted from 1, such as 4,1,2.",
        Offer("R,G,B", "Image", "inputs.md#images", per_image=True),
    )
    gsd: Annotated[float, Field(ge=1e-6, le=1e6)] | None = setting(
        None,
        "The metres that one pixel spans, for an image with no CRS.",
        Offer("M", "Image", per_image=True, control='"Scale"'),
    )
    bbox: Extent | None = setting(
        None,
        "The only part of the image to look at: xmin,ymin,xmax,ymax in its CRS, or followed by ,px or ,EPSG:4326.",
        Offer("BOX", "Image", per_image=True, control="a smaller cut of the image"),
    )
    land_cover: str | None = setting(
        None,
        "A class raster, a folder of them, a checkpoint, or the word examples.",
        Offer("FILE", "Your data", "inputs.md#land-cover", per_image=True),
    )
    legend: ClassNames | None = setting(
        None,
        "The names of a class raster's values, as 1=water,2=forest.",
        Offer("TEXT", "Your data", "inputs.md#land-cover", per_image=True),
    )
    outlines: bool = setting(
        True,
        "Whether SAM draws outlines. Without them, a box stands for its object.",
        Offer(off="Let boxes stand for their objects, which is much faster.", per_image=True),
    )
    square_corners: bool = setting(
        False, "Give drawn outlines right angles in the objects' layer.", Offer(page="outputs.md#outputs")
    )
    cache: bool = setting(
        True,
        "Whether to keep models' outputs on disk.",
        Offer(group="Models", page="usage.md#the-cache", off="Keep no model outputs on disk."),
    )
    cache_megabytes: Number = setting(2048, "How large that cache may grow.")

    chat: Vlm = Vlm()
    agent: Agent = Agent()
    judging: Judging = Judging()
    change: Change = Change()
    selection: Selection = Selection()
    text: Text = Text()
    lookalikes: Lookalikes = Lookalikes()
    objects: Objects = Objects()
    cover: LandCover = LandCover()
    detection: Detection = Detection()
    segmentation: Segmentation = Segmentation()

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.chat.base_url and not (self.vlm or self.compiler):
            raise InputError(Option("base_url"), " needs ", Option("vlm"), ", the model's name on that server.")
        if self.legend is not None and not self.land_cover:
            raise InputError(Option("legend"), " needs ", Option("land_cover"), ", the class raster that it explains.")
        return self


def _fields(section: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from _fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


SETTINGS = dict(_fields(Config))
"""Every setting by its dotted name. Those that a user is meant to set have a description."""
