"""The images of a workspace, with the files that go with them: world files, and layers."""

import re
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from deixis import notices
from deixis.app.workspace import LAYERS, PREVIEW, UNNAMED, Image, Unknown, Workspace, file_name
from deixis.errors import InputError
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.rasters.write import jpeg

PREVIEW_SIDE = 2048
_WORLD_FILE = r"\.(..w|(jpe?g|tiff?|png|bmp|gif|jp2)w|wld)$"


class Uploads:
    """An image is checked as it arrives. Messages call it by the user's name, and not by our path."""

    def __init__(self, workspace: Workspace, bands: tuple[int, ...] | None) -> None:
        self._workspace, self._bands = workspace, bands
        self._viewing = threading.Lock()  # An open raster serves one thread at a time.
        self._opened = lru_cache(maxsize=1)(lambda path: read_picture(path, bands))

    def admit(self, path: Path, name: str | None) -> Image:
        """Check a file that lies in its new folder, and make its preview and its record."""
        image = Image(id=path.parent.name, name=name or UNNAMED, file=path.name, size=(0, 0), georeferenced=False)
        picture = self._examined(image)
        path.with_name(PREVIEW).write_bytes(jpeg(picture.pixels, PREVIEW_SIDE))
        self._workspace.save(image)
        return image

    def _examined(self, image: Image) -> Picture:
        try:
            with notices.collecting([]) as warnings:
                picture = read_picture(self._workspace.path_of(image), self._bands)
        except InputError as error:
            raise InputError(self.named(str(error), image)) from None
        image.size, image.warnings = picture.size_wh, [self.named(each, image) for each in warnings]
        image.georeferenced = bool(picture.georeference and picture.georeference.on_earth)
        return picture

    def named(self, message: str, image: Image) -> str:
        """A message without the folders of an image's files."""
        folder = self._workspace.image_folder(image.id)
        for place in (folder.resolve(), folder):
            message = re.sub(re.escape(str(place)) + rf"[\\/]({LAYERS}[\\/])?", "", message)
        return message if image.name != UNNAMED else re.sub(f"^(The image )?{UNNAMED}", "The upload", message)

    def get(self, id: str) -> Image:
        """An image's record. One that the first release stored is given a record now."""
        folder = self._workspace.image_folder(id)
        if image := self._workspace.recorded_image(id):
            return image
        if not (folder / UNNAMED).is_file() or not (folder / PREVIEW).is_file():
            raise Unknown("There is no such image; it may have been deleted. Upload it again.")
        created = (folder / UNNAMED).stat().st_mtime
        image = Image(id=id, name=UNNAMED, file=UNNAMED, size=(0, 0), georeferenced=False, created=created)
        self._examined(image)
        self._workspace.save(image)
        return image

    def place_for(self, image: Image, name: str) -> Path:
        """Where another of an image's files belongs. One that places the image takes its name, to be found by it."""
        own, name = self._workspace.path_of(image), file_name(name)
        layer = own.with_name(LAYERS) / name
        if name.lower().endswith(".aux.xml"):
            return own.with_name(f"{own.name}.aux.xml")
        if re.search(_WORLD_FILE, name.lower()):
            return own.with_suffix(".wld")
        of_a_shapefile = any(layer.with_suffix(ending).exists() for ending in (".shp", ".SHP"))
        return own.with_suffix(".prj") if name.lower().endswith(".prj") and not of_a_shapefile else layer

    def attach(self, image: Image, draft: Path, name: str) -> Image:
        """Put a file that has arrived in its place. A world file that does not place the image is not kept."""
        place = self.place_for(image, name)
        place.parent.mkdir(exist_ok=True)
        earlier = place.replace(draft.with_suffix(".old")) if place.exists() else None
        draft.replace(place)
        try:
            if place.parent.name != LAYERS:
                if self._examined(image).georeference is None and place.suffix == ".wld":
                    raise InputError(
                        f"{name} does not place {image.name}; a world file has six numbers, one on each line."
                    )
                self._workspace.save(image)
        except InputError:
            earlier.replace(place) if earlier else place.unlink()
            raise
        draft.with_suffix(".old").unlink(missing_ok=True)
        return image

    def view(self, image: Image, window: tuple[int, int, int, int], side: int) -> bytes:
        """A window of an image, as sharp as a JPEG of this side can be."""
        edges = np.clip(window, 0, image.size * 2)
        if (edges[2:] <= edges[:2]).any():
            raise InputError("That window is not on the image; give left, top, right and bottom in its pixels.")
        with self._viewing, notices.collecting(list(image.warnings)):
            return jpeg(self._opened(self._workspace.path_of(image)).crop(edges), side)

    def forget(self) -> None:
        """Close the image that was last viewed, so that it can be deleted."""
        with self._viewing:
            self._opened.cache_clear()
