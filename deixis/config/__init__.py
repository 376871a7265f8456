"""The settings that a user chooses, and the constants that were tuned on development data. A run saves both."""

from deixis.config.agent import Agent
from deixis.config.judging import Judging
from deixis.config.models import PROFILES, Vlm
from deixis.config.section import Positive
from deixis.config.settings import Config
from deixis.config.toml_file import as_toml, load_config, without_retired
from deixis.config.tuning import Detection, LandCover, Lookalikes, Objects, Photo, Segmentation, Selection, Text

__all__ = [
    "PROFILES", "Agent", "Config", "Detection", "Judging", "LandCover", "Lookalikes", "Objects", "Photo", "Positive",
    "Segmentation", "Selection", "Text", "Vlm", "as_toml", "load_config", "without_retired",
]  # fmt: skip
