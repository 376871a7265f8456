"""The images of a workspace, with the files that place them on Earth."""

import re
import shutil
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from deixis import notices
from deixis.app.workspace.folder import PLACED, PREVIEW, WorkFolder, file_name
from deixis.app.workspace.records import UNNAMED, Upload
from deixis.config.options import as_control
from deixis.errors import InputError
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.rasters.write import jpeg

PREVIEW_SIDE = 2048
WORLD_FILE = r"\.(..w|(jpe?g|tiff?|png|bmp|gif|jp2)w|wld)$"


class Uploads:
    """An image is checked as it arrives."""

    def __init__(self, folder: WorkFolder, bands: tuple[int, ...] | None) -> None:
        self._folder, self._bands = folder, bands
        self._viewing = threading.Lock()  # An open raster serves one thread at a time.
        self._opened = lru_cache(maxsize=1)(lambda path: read_picture(path, bands))

    def admit(self, path: Path, name: str | None) -> tuple[Upload, Picture]:
        """Check a file that lies in its new folder, and make its preview. Its record is not saved yet."""
        image = Upload(id=path.parent.name, name=name or UNNAMED, file=path.name, size=(0, 0), georeferenced=False)
        picture = self.examined(image)
        path.with_name(PREVIEW).write_bytes(jpeg(picture.pixels, PREVIEW_SIDE))
        return image, picture

    def examined(self, image: Upload) -> Picture:
        """Read an image, and put what that shows in its record."""
        with notices.wording(as_control), notices.collecting([]) as warnings:
            picture = read_picture(self._folder.path_of(image), self._bands)
        image.size, image.warnings = picture.size_wh, warnings
        image.georeferenced = bool(picture.georeference and picture.georeference.on_earth)
        return picture

    def place_for(self, image: Upload, name: str) -> Path | None:
        """Where a file that may place an image belongs. It takes the image's name, to be found by it."""
        own, name = self._folder.path_of(image), file_name(name).lower()
        if name.endswith(".aux.xml"):
            return own.with_name(f"{own.name}.aux.xml")
        if re.search(WORLD_FILE, name):
            return own.with_suffix(".wld")
        return own.with_suffix(".prj") if name.endswith(".prj") else None

    def attach(self, image: Upload, draft: Path, name: str) -> Upload:
        """Place an image anew. Answers rest on how it was placed, so that stays, and the image gets a new folder."""
        root = self._folder.image_folder(image.id) / PLACED
        number = max((int(path.name) for path in root.glob("*") if path.name.isdecimal()), default=0) + 1
        new = image.model_copy(update={"placed": str(number)})
        was, now = self._folder.path_of(image), self._folder.path_of(new)
        try:
            now.parent.mkdir(parents=True)
            try:
                now.hardlink_to(was)
            except OSError:  # Some file systems have no links.
                shutil.copyfile(was, now)
            for old in (self.place_for(image, f"a{ending}") for ending in (".aux.xml", ".wld", ".prj")):
                if old and old != was and old.is_file():
                    shutil.copyfile(old, now.with_name(old.name))
            draft.replace(place := self.place_for(new, name) or draft)
            if self.examined(new).georeference is None and place.suffix == ".wld":
                raise InputError(f"{name} does not place {image.name}; a world file has six numbers, one on each line.")
            self._folder.save(new)
        except BaseException:
            self._folder.remove(now.parent)
            raise
        return new

    def view(self, image: Upload, window: tuple[int, int, int, int], side: int) -> bytes:
        """A window of an image, as sharp as a JPEG of this side can be."""
        edges = np.clip(window, 0, image.size * 2)
        if (edges[2:] <= edges[:2]).any():
            raise InputError("That window is not on the image; give left, top, right and bottom in its pixels.")
        with self._viewing, notices.collecting(list(image.warnings)):
            return jpeg(self._opened(self._folder.path_of(image)).crop(edges), side)

    def forget(self) -> None:
        """Close the image that was last viewed, so that it can be deleted."""
        with self._viewing:
            self._opened.cache_clear()
