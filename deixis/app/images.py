"""What the server does with an image and its files, apart from HTTP."""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from deixis.app.answering.bench import Bench
from deixis.app.workspace.folder import WorkFolder
from deixis.app.workspace.layers import LayerFiles
from deixis.app.workspace.ledger import Ledger
from deixis.app.workspace.records import WITHOUT_FOLDERS, KeptLayer, LayerUse, Upload
from deixis.app.workspace.uploads import Uploads
from deixis.errors import InputError
from deixis.objects.verdicts import FILE_NAME, JudgedImage, VerdictFile
from deixis.trace.stored import read_stored


class Images:
    """One image's record is changed at a time."""

    def __init__(self, folder: WorkFolder, uploads: Uploads, ledger: Ledger, bench: Bench) -> None:
        self._folder, self._uploads, self._ledger, self._bench = folder, uploads, ledger, bench
        self._changing = threading.RLock()

    def all(self) -> list[Upload]:
        """Every image, the newest first. One that is still arriving has no record yet, and is left out."""
        found = filter(None, map(self._folder.recorded_image, self._folder.ids("images")))
        return sorted(found, key=lambda image: -image.created)

    def described(self, image: Upload) -> dict[str, Any]:
        """An image as the API gives it."""
        return image.model_dump(mode="json", exclude={"format_version": True, "file": True, **WITHOUT_FOLDERS})

    def admit(self, path: Path, name: str | None) -> Upload:
        """Take a file that lies in its new folder. An image that was judged before starts with those verdicts."""
        image, picture = self._uploads.admit(path, name)
        if others := self._ledger.all_but(image.id):
            identity = JudgedImage.of(picture)
            for same in [each for each in others if each.image.is_same(identity)][-1:]:
                self._ledger.add(image.id, identity, same.verdicts)
        self._folder.save(image)
        return image

    def attach(self, id: str, draft: Path, name: str, earlier: bool = False) -> Upload:
        """Take another of an image's files. A layer in use that is one whole file is renewed, or refused, at once.

        Args:
            earlier: It is an earlier image, or a file that places one.
        """
        with self._changing:
            image, files = self._folder.image(id), LayerFiles(self._folder, id)
            if earlier:
                files.receive(draft, name)
                return image
            if name.lower().endswith(FILE_NAME):
                return self._take_verdicts(image, draft, name)
            if self._uploads.place_for(image, name) and not files.has_shapefile_for(name):
                return self._uploads.attach(image, draft, name)
            files.receive(draft, name)
            is_whole = any(each.file == name for each in image.layers) and not name.lower().endswith(".shp")
            return self.use_layers(id, image.layers) if is_whole else image

    def _take_verdicts(self, image: Upload, draft: Path, name: str) -> Upload:
        try:
            judged = read_stored(draft, VerdictFile).images
        except InputError:
            raise InputError(f"{name} is no file of verdicts that this Deixis can read; download it again.") from None
        identity = JudgedImage.of(self._uploads.examined(image))
        if not (same := [each for each in judged if each.image.is_same(identity)]):
            raise InputError(f"{name} holds no verdicts on {image.name}; open the image that they were given on.")
        for each in same:
            known = {verdict.model_copy(update={"turn": 0}) for verdict in self._ledger.on(image.id)}
            new = [verdict for verdict in each.verdicts if verdict.model_copy(update={"turn": 0}) not in known]
            self._ledger.add(image.id, identity, new)
        return image

    def use_layers(self, id: str, layers: Sequence[LayerUse]) -> Upload:
        """Say which of an image's vector files its next queries use, and as what. They are read now, to check them."""
        with self._changing:
            image = self._folder.image(id)
            image.layers = LayerFiles(self._folder, id).kept(layers, partial(self._bench.check, image))
            self._folder.save(image)
            return image

    def layers_of(self, id: str) -> list[KeptLayer]:
        """The layers for an image's next query, with any parts that have arrived since they were chosen."""
        with self._changing:
            layers, files = self._folder.image(id).layers, LayerFiles(self._folder, id)
            return self.use_layers(id, layers).layers if any(map(files.arrived, layers)) else layers

    def remember(self, id: str, options: dict[str, Any]) -> Upload:
        """Keep the scale and the like that the page has for an image."""
        with self._changing:
            (image := self._folder.image(id)).options = options
            self._folder.save(image)
            return image
