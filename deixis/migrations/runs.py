"""What the runs of earlier releases lack, or have in another form."""

from collections.abc import Mapping
from typing import Any

# The first release did not store which settings were chosen. These are the defaults of its user settings, so a run
# that has another value chose it. Tuning constants are taken as not chosen.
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
    """The dotted names of the settings that a run of the first release chose."""
    return [name for name, default in _DEFAULTS.items() if settings.get(name, default) != default]


def has_weak_fingerprint(fingerprint: str) -> bool:
    """Whether a record is of the first release, whose fingerprints may differ for the same files."""
    return len(fingerprint) == 16


def mixed_defaults(counts: Mapping[str, int], latest: str) -> list[str]:
    """The warnings of a run that 0.1.0 resumed under other defaults, given how many records each set of them made."""
    return [
        f'{count} of the records were made under earlier defaults, and have "defaults": "{id}" in samples.jsonl. '
        "run.json lists them. For figures from one version alone, give the run's command again."
        for id, count in counts.items()
        if id != latest
    ]
