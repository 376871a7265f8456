"""An image's vector files and earlier images. Answers rest on them, so one that has been accepted is never replaced.

A file arrives in `layers/.new/`. When it is put to use, it moves with its parts into a numbered folder of its own, and
a query names that folder. If it is refused there, the folder goes, and its name means what it meant before.
"""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from deixis.app.workspace.folder import LAYERS, Unknown, WorkFolder, file_name
from deixis.app.workspace.records import KeptLayer, LayerUse
from deixis.app.workspace.uploads import WORLD_FILE
from deixis.errors import InputError
from deixis.outputs.folder import unwritable

_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qmd", ".qpj", ".shp.xml")


def _is_part(name: str, of: str, role: str = "layer") -> bool:
    """Whether a file is a layer's own file, or one that goes with its Shapefile or places its earlier image."""
    stem, _, ending = of.casefold().rpartition(".")
    if role == "before":
        placing = rf"{re.escape(of)}\.aux\.xml|{re.escape(stem)}(\.prj|{WORLD_FILE})"
        return name == of or bool(re.fullmatch(placing, name, re.IGNORECASE))
    return name == of or (ending == "shp" and name.casefold() in (stem + part for part in _PARTS))


class LayerFiles:
    """The layers of one image."""

    def __init__(self, folder: WorkFolder, image: str) -> None:
        self._folder, self._root = folder, folder.image_folder(image) / LAYERS
        self._new = self._root / ".new"

    def path_of(self, layer: KeptLayer) -> Path:
        """A layer's file."""
        return self._root / layer.folder / file_name(layer.file)

    def receive(self, draft: Path, name: str) -> None:
        """Set aside a file that has arrived."""
        self._new.mkdir(parents=True, exist_ok=True)
        draft.replace(self._new / file_name(name))

    def has_shapefile_for(self, part: str) -> bool:
        """Whether a file, such as a `.prj`, goes with a Shapefile that is here."""
        return any(_is_part(file_name(part), path.name) for path in self._root.rglob("*.[sS][hH][pP]"))

    def arrived(self, layer: LayerUse) -> list[Path]:
        """A layer's files that have been uploaded, and are not yet in use."""
        return [path for path in self._new.glob("*") if _is_part(path.name, file_name(layer.file), layer.role)]

    def _numbers(self) -> list[int]:
        return sorted(int(path.name) for path in self._root.glob("*") if path.is_dir() and path.name.isdecimal())

    def _latest(self, name: str) -> str | None:
        """The folder of a file's last upload that was accepted. Earlier releases kept it in `layers/` itself."""
        folders = [*map(str, reversed(self._numbers())), ""]
        return next((folder for folder in folders if (self._root / folder / name).is_file()), None)

    def kept(self, layers: Sequence[LayerUse], check: Callable[[list[KeptLayer]], object]) -> list[KeptLayer]:
        """Some layers, each as it was last uploaded. If `check` refuses them, those that are new are thrown away."""
        if any(sum(layer.role == role for layer in layers) > 1 for role in ("zones", "aoi", "before")):
            raise InputError("The zones, the area of interest and the earlier image take one file each; remove one.")
        for layer in layers:
            if not (self._new / (name := file_name(layer.file))).is_file() and self._latest(name) is None:
                raise Unknown(f"{layer.file} has not been uploaded for this image; upload it first.")
        new = self._root / str(max(self._numbers(), default=0) + 1)
        try:
            for layer in layers:
                self._move(layer, new)
            uses = [layer.model_dump(include=set(LayerUse.model_fields)) for layer in layers]
            check(found := [KeptLayer(**use, folder=self._latest(file_name(use["file"])) or "") for use in uses])
        except BaseException as error:
            self._folder.remove(new)
            if isinstance(error, OSError):
                raise unwritable(self._folder.path, error) from error
            raise
        return found

    def _move(self, layer: LayerUse, into: Path) -> None:
        """Parts that come without their main file join copies of the others."""
        name = file_name(layer.file)
        if not (arrived := self.arrived(layer)):
            return
        into.mkdir(exist_ok=True)
        if self._new / name not in arrived:
            replaced = {path.name.casefold() for path in arrived}
            for path in (self._root / (self._latest(name) or "")).iterdir():
                if _is_part(path.name, name, layer.role) and path.name.casefold() not in replaced:
                    shutil.copyfile(path, into / path.name)
        for path in arrived:
            path.replace(into / path.name)
