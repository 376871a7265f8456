"""Runs a saved trace again with another program, on the candidates that it saved."""

from pathlib import Path

import numpy as np

from deixis.agent.engine import Engine
from deixis.config import Config, without_retired
from deixis.detectors.text.regions import TextRegions
from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.annotations import Annotations, Box
from deixis.imagery.labels.boxes import Feature
from deixis.imagery.vectors.polygons import Polygons
from deixis.models.encoders import Encoders
from deixis.outputs.folder import ZONES_NOTE
from deixis.trace import steps
from deixis.trace.stored import Trace

# A trace may come from someone else, so it chooses no command, server or language model.
_KEPT = (
    "selection",
    "segmentation",
    "segmenter",
    "profile",
    "precision",
    "bands",
    "gsd",
    "bbox",
    "cover",
    "legend",
    "text",
    "view",
    "outlines",
    "square_corners",
)


def replay_config(trace: Trace) -> Config:
    """The trace's geometry and segmenter, with nobody to ask."""
    saved = without_retired(trace.config)[0]
    settings = {name: saved[name] for name in _KEPT if name in saved}
    if saved.get("land_cover") in (None, "examples"):
        settings.pop("legend", None)
    else:
        settings["land_cover"] = saved["land_cover"]
    quiet = {"agent": {"verify": "off"}, "chat": {"capable": False}}
    return validated(Config, settings | quiet, "The trace's settings")


def saved_candidates(trace: Trace) -> Annotations:
    """The boxes as they stood at the end, in the image's pixels. Land cover is not among them: it has no boxes."""
    found = [step for step in trace.steps if isinstance(step, steps.Detect) and step.detector != steps.CUT]
    if not found:
        raise InputError("That run ended before it detected anything; run the query again instead.")
    if any(step.exact and step.detector == "examples" for step in found):
        raise InputError("Land cover found from examples is not saved in a trace; run the query with --program.")
    regions = frozenset(step.noun for step in found if step.exact and step.detector == TextRegions.name)
    boxes = [_placed(each, trace.origin) for each in trace.in_play()]
    labels = {label for step in found if not step.exact for label in step.labels} | {box.label for box in boxes}
    return Annotations(Path("trace.json"), labels, {"": boxes}, closed=True, mapped_again=regions)


def _placed(found: steps.Candidate, origin: tuple[int, int]) -> Box:
    if found.shape:
        return Feature.from_wkt(found.label, found.shape, found.score, found.kept, origin)
    return Box(label=found.label, xyxy=np.add(found.xyxy, origin * 2).tolist(), score=found.score)


def replay_engine(trace: Trace, loaded: Encoders | None = None) -> Engine:
    """An engine that detects nothing. It uses the models that are `loaded` already, if there are any."""
    config, aoi = replay_config(trace), Polygons.from_wkt(trace.aoi) if trace.aoi else None
    cover = {
        each.id for step in trace.steps if isinstance(step, steps.Detect) and step.exact for each in step.candidates
    }
    lost = any(isinstance(step, steps.Correction) and cover.intersection(step.replaces) for step in trace.steps)
    warnings = ["Land cover is read again, so the corrections to it were left out."] * lost
    if any(isinstance(step, steps.Note) and step.text == ZONES_NOTE for step in trace.steps):
        warnings.append("A trace keeps no file of --zones, so a replay answers only for zones that the phrase names.")
    encoders = loaded.under(config) if loaded else Encoders.of(config)
    used = trace.result and trace.result.models.get("segmenter")
    if used and used != (ours := encoders.models.name("segmenter")):
        warnings.append(f"That query's outlines came from {used}, but a replay uses {ours}, so they may differ.")
    return Engine(encoders, saved_candidates(trace), warnings=warnings, aoi=aoi)
