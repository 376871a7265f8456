"""The default models, and the settings of a language model."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from deixis.config.section import Number, Offer, Positive, Section, Weight, setting

Precision = Literal["auto", "float32", "bfloat16", "float16"]
Convention = Literal["pixels", "thousandths", "fractions", "y_first"]
"""How a VLM writes a box. The last is Gemini's way: top, left, bottom and right, in thousandths."""

PROFILES = {
    "cpu": {
        "detector": "text",
        "segmenter": "facebook/sam2.1-hiera-tiny",
        "vlm": "HuggingFaceTB/SmolVLM-256M-Instruct",
    },
    "gpu": {"detector": "text", "segmenter": "facebook/sam2.1-hiera-large", "vlm": "Qwen/Qwen3-VL-8B-Instruct"},
}
# The VLMs of the `gpu` profile, largest first, with the gigabytes that their weights take at 16 bits.
GPU_VLMS = {PROFILES["gpu"]["vlm"]: 17.5, "Qwen/Qwen3-VL-4B-Instruct": 8.9, "Qwen/Qwen3-VL-2B-Instruct": 4.3}
GPU_RESERVE = 3.5  # The gigabytes that are left for the other models, and for the VLM's work.


class Vlm(Section):
    """How the vision-language model (VLM) is reached, and how far it is believed."""

    base_url: str | None = setting(
        None,
        "The address of an OpenAI-compatible server. Its key is DEIXIS_API_KEY.",
        Offer("URL", "Models", "models.md"),
    )
    key_variable: str = setting("DEIXIS_API_KEY", "The environment variable that holds the server's key.")
    timeout: Positive = setting(120, "The seconds that one request may take, to the end of its reply.")
    retries: Annotated[int, Field(ge=0, le=20)] = setting(3, "How often a failed request is sent again.")
    capable: bool | None = setting(None, "Whether the VLM may judge sheets, write programs and draw boxes.")
    boxes: Literal["auto", Convention] = setting("auto", "How the VLM writes a box.")
    thinking_tokens: Number = setting(4096, "The tokens that a thinking model may spend before each answer.")
    retry_wait: Weight = 0.5
    longest_wait: Weight = 60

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
