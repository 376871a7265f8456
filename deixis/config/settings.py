"""What a user sets: the models, the inputs that hold for a whole run, and how the agent behaves."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from deixis.config.agent import Agent
from deixis.config.models import Precision, Vlm
from deixis.config.section import Number, Section, setting
from deixis.config.tuning import Detection, LandCover, Lookalikes, Objects, Segmentation, Selection, Text


class Config(Section):
    """Everything that decides an answer. A model that is not named is the profile's."""

    profile: Literal["auto", "cpu", "gpu"] = setting("auto", "Which set of default models to use.")
    device: str = setting("auto", "Where local models run.")
    precision: Precision = setting("auto", "The number format of local models.")
    policy: Literal["scripted", "model"] = setting("scripted", "Who chooses the tool calls.")
    detector: str | None = setting(None, "What finds objects by name.")
    segmenter: str | None = setting(None, "The SAM checkpoint that draws outlines.")
    vlm: str | None = setting(None, "The vision-language model.")
    compiler: str | None = setting(None, "The language model for phrases that the grammar cannot read.")
    matcher: str = setting("google/siglip2-base-patch16-224", "The SigLIP checkpoint that matches words to pixels.")
    scorer: str | None = setting(None, "A CLIP-style checkpoint that judges crops in the matcher's place.")
    features: str = setting("facebook/dinov2-small", "The model that says how alike two things look.")
    embedder: str = setting("sentence-transformers/all-MiniLM-L6-v2", "The model that matches nouns to labels.")
    always_answer: bool = setting(False, "Whether to give the best guess in place of not_found.")
    view: Literal["above", "ground"] | None = setting(None, "Whether the picture is seen from above.")
    bands: tuple[int, ...] | None = setting(None, "The bands to show as red, green and blue.")
    gsd: Annotated[float, Field(ge=1e-6, le=1e6)] | None = setting(None, "The metres that one pixel spans.")
    bbox: str | None = setting(None, "The only part of the image to look at.")
    land_cover: str | None = setting(None, "A class raster, a folder of them, a checkpoint, or the word examples.")
    legend: str | None = setting(None, "The names of a class raster's values.")
    outlines: bool = setting(True, "Whether SAM draws outlines. Without them, a box stands for its object.")
    square_corners: bool = setting(False, "Whether drawn outlines are given right angles in the objects' layer.")
    cache: bool = setting(True, "Whether to keep models' outputs on disk.")
    cache_megabytes: Number = setting(2048, "How large that cache may grow.")

    chat: Vlm = Vlm()
    agent: Agent = Agent()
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
            raise ValueError("--base-url needs --vlm, the model's name on that server")
        if self.legend is not None and not self.land_cover:
            raise ValueError("--legend needs --land-cover, the class raster that it explains")
        return self


def user_settings(section: type[Section] = Config, prefix: str = "") -> dict[str, str]:
    """The dotted name and the description of each setting that a user is meant to set."""
    found: dict[str, str] = {}
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            found |= user_settings(type(field.default), f"{prefix}{name}.")
        elif field.description:
            found[prefix + name] = field.description
    return found
