"""What the detectors found for a line of edits, in `finds.json`, so that no edit has to search again."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TypeAlias

from pydantic import BaseModel

from deixis.app.workspace.folder import WorkFolder
from deixis.detectors.protocol import Traits
from deixis.objects.saved import SavedClass, SavedObject
from deixis.objects.store import Finds
from deixis.trace.stored import FORMAT_VERSION

FINDS = "finds.json"
ByKey: TypeAlias = Mapping[tuple[str, str, str], Finds]


class KeptSearch(SavedClass, BaseModel):
    """The finds of one detector for one class, at one effort, as they were before any verdict."""

    label: str
    effort: str = "normal"
    order: list[int] = []
    models: dict[str, str] = {}


class KeptFinds(BaseModel):
    """The finds are in the pixels of a part of the image that has its corner at `origin`."""

    format_version: int = FORMAT_VERSION
    origin: tuple[int, int] = (0, 0)
    searches: list[KeptSearch] = []


def read_finds(folder: Path, origin: tuple[int, int]) -> ByKey:
    """The finds in a query's folder, as a store holds them. There are none if another part is now looked at."""
    kept = WorkFolder.read(folder / FINDS, KeptFinds)
    return {
        (each.detector, each.label, each.effort): Finds(
            [found.candidate(each.label, each.detector_traits()) for found in each.objects],
            each.order or range(len(each.objects)), each.warnings, each.models,
        )
        for each in (kept.searches if kept and kept.origin == origin else ())
    }  # fmt: skip


def add_finds(work: WorkFolder, first: str, finds: ByKey, origin: tuple[int, int]) -> None:
    """Keep some finds with those that the first query of their line has."""
    folder = work.query_folder(first)
    searches = [
        KeptSearch(
            detector=detector, label=label, effort=effort, order=list(each.order), models=each.models,
            traits=asdict(each.candidates[0].traits if each.candidates else Traits()), warnings=list(each.warnings),
            objects=[SavedObject.of(found) for found in each.candidates],
        )
        for (detector, label, effort), each in {**read_finds(folder, origin), **finds}.items()
    ]  # fmt: skip
    work.write(folder / FINDS, KeptFinds(origin=origin, searches=searches))
