"""A folder of images, each of which is asked the same thing."""

import mimetypes
from collections import Counter
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from deixis.batch.folder.contents import is_sidecar
from deixis.batch.folder.records import RUN_FILES
from deixis.batch.samples import Dataset, Sample, legible
from deixis.errors import InputError, quoted
from deixis.imagery.rasters.gdal import gdal
from deixis.notices import some_of


def _is_image(path: Path) -> bool:
    """A file that is named like an image is one, even if it is damaged. Of other files, GDAL decides."""
    kind = mimetypes.guess_type(path.name)[0] or ""
    if kind.startswith("text/") or kind.endswith(("json", "xml", "pdf", "zip")):
        return False
    if kind.startswith("image/"):
        return True
    try:
        with gdal() as rasterio, rasterio.open(path.resolve()) as dataset:
            return bool(dataset.count)
    except (OSError, UnicodeError):
        return False


def read_folder(folder: Path, text: str) -> Dataset:
    """The images that lie in a folder itself, in the order of their names. An id is a name without its ending."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError("Cannot read ", folder, ": ", quoted(error), ". Check the path.") from error
    files = [path for path in entries if not (path.is_dir() or is_sidecar(path) or path.name in RUN_FILES)]
    images = [path for path in files if _is_image(path)]
    below = [legible(path.name) for path in entries if path.is_dir() and _holds_images(path)]
    if not images:
        fix = f"give one of the folders in it, such as {below[0]}" if below else "check the path"
        raise InputError(folder, f" holds no images; {fix}.")
    warnings = []
    if skipped := sorted(legible(path.name) for path in set(files) - set(images)):
        warnings.append(f"These files are not images, and were skipped: {some_of(skipped)}.")
    if below:
        warnings.append(f"The images in these folders were left out: {some_of(below)}.")
    samples = [Sample(id, path, text) for id, path in zip(_ids(images), images, strict=True)]
    return Dataset(legible(folder.resolve().name), None, samples, None, warnings=tuple(warnings))


def _ids(images: list[Path]) -> Iterator[str]:
    """Each id names a folder, so no two may be alike even where letter case is ignored."""
    uses = Counter(name.casefold() for path in images for name in {path.stem, path.name})
    taken: set[str] = set()
    for path in images:
        name = legible(path.stem if uses[path.stem.casefold()] == 1 else path.name)
        forms = chain([name], (f"{name}+{number}" for number in count(2)))
        yield (id := next(form for form in forms if form.casefold() not in taken))
        taken.add(id.casefold())


def _holds_images(folder: Path) -> bool:
    """Whether a folder has images of the user's, and not the results of a query."""
    if any((folder / name).exists() for name in ("result.json", "trace.json")):
        return False
    return any((mimetypes.guess_type(path.name)[0] or "").startswith("image/") for path in folder.glob("*"))
