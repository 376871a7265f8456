"""What is needed to resume a run of the first release, which stored neither its choices nor its files' content."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

FINGERPRINT_LENGTH = 16
# The defaults of its user settings. A run that has another value chose it. Tuning constants are taken as not chosen.
_DEFAULTS = {
    **dict.fromkeys(("detector", "segmenter", "vlm", "compiler", "scorer", "chat.capable"), None),
    **dict.fromkeys(("bands", "gsd", "bbox", "land_cover", "legend"), None),
    "profile": "auto", "precision": "auto", "policy": "scripted", "always_answer": False, "chat.boxes": "auto",
    "features": "facebook/dinov2-small", "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "agent.verify": "each", "agent.accept": 0.5, "agent.refinements": 1, "agent.steps": 12, "agent.tokens": 60000,
    "agent.seconds": 300, "selection.method": "search", "selection.seed": 0, "detection.threshold": 0.15,
    "detection.tile": 768, "segmentation.fill_holes": True,
}  # fmt: skip


def chosen_in(settings: Mapping[str, Any]) -> list[str]:
    """The dotted names of the settings that such a run chose."""
    return [name for name, default in _DEFAULTS.items() if settings.get(name, default) != default]


def folder_digest(source: Path, settings: dict[str, Any], inputs: dict[str, str], selectors: tuple[str, ...]) -> str:
    """The end of the name of such a run's folder, where `--out` was not given."""
    return hashlib.sha256(repr((source.resolve(), settings, inputs, selectors)).encode()).hexdigest()[:8]


def still_holds(
    fingerprint: str, earlier_image: str, record: Path, image: Path, asked: Iterable[object], inputs: Iterable[Path]
) -> bool:
    """Whether a record seems to be of a sample: the same query and file, and no input written after it.

    Args:
        asked: The sample's text, kind, scale and expected answer.
    """
    try:
        query, then = [image.name, image.stat().st_size, *asked], Path(earlier_image)
        moved_whole = image.absolute().parts[-len(then.parts[-2:]) :] == then.parts[-2:]
        same_file = then.samefile(image) if then.exists() else moved_whole
        written = record.stat().st_mtime_ns
        untouched = all(path.stat().st_mtime_ns <= written for path in inputs if path.exists())
    except (OSError, ValueError):
        return False
    return same_file and untouched and hashlib.sha256(json.dumps(query).encode()).hexdigest().startswith(fingerprint)
