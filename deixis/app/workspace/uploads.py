"""The images of a workspace, with the files that place them on Earth."""

import re
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from deixis import notices
from deixis.app.workspace.folder import PREVIEW, WorkFolder, file_name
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

    def placing(self, image: Upload) -> list[tuple[str, int]]:
        """What changes whenever the files that place an image do."""
        places = (self.place_for(image, f"a{ending}") for ending in (".aux.xml", ".wld", ".prj"))
        return [(place.name, place.stat().st_mtime_ns) for place in places if place and place.exists()]

    def attach(self, image: Upload, draft: Path, place: Path, name: str) -> Upload:
        """Put a file that has arrived in its place. One that does not place the image is not kept."""
        earlier = place.replace(draft.with_suffix(".old")) if place.exists() else None
        draft.replace(place)
        try:
            if self.examined(image).georeference is None and place.suffix == ".wld":
                raise InputError(f"{name} does not place {image.name}; a world file has six numbers, one on each line.")
            self._folder.save(image)
        except InputError:
            earlier.replace(place) if earlier else place.unlink()
            raise
        draft.with_suffix(".old").unlink(missing_ok=True)
        return image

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
