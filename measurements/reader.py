"""Whether sheets are legible: a reader who has not seen the truth answers every request from its picture alone.

The reader stands in for the vision-language model, and may be a person or a model. Each request is written to a folder
as `NAME.txt`, with its picture as `NAME.png`, and waits there until the reader has written `NAME.reply`. A request is
named after its content, so a run that is started again reuses the replies. Scores go to another file, out of sight.
"""

import hashlib
import json
import time
import tomllib
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import tomli_w
import typer
from PIL import Image

import deixis
from deixis.files import write_whole
from measurements.review import cases

_SETTINGS = {"chat": {"capable": True, "boxes": "pixels"}, "agent": {"seconds": 100_000}}  # A reader may be slow.
_WAIT = 0.3


class FolderReader:
    """A capable VLM whose replies come from files."""

    name = "reader"

    def __init__(self, folder: Path) -> None:
        self._folder, self.requests = folder, 0

    def ask(self, request: deixis.Request) -> str:
        """Write out what is new since the reader's last turn, and wait for the reply."""
        messages = request.messages
        new = messages[max((index + 1 for index, each in enumerate(messages) if each.role == "assistant"), default=0) :]
        pictures = [np.ascontiguousarray(each.image) for each in new if each.image is not None]
        content = "".join(each.text for each in messages).encode() + b"".join(each.tobytes() for each in pictures)
        path = self._folder / hashlib.sha256(content).hexdigest()[:10]
        if pictures:
            Image.fromarray(pictures[-1]).save(path.with_suffix(".png"))
        write_whole(path.with_suffix(".txt"), "\n\n".join(each.text for each in new).encode())
        while not path.with_suffix(".reply").exists():
            time.sleep(_WAIT)
        self.requests += 1
        return path.with_suffix(".reply").read_text()


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the development data.")],
    folder: Annotated[Path, typer.Argument(help="Where the reader finds the requests.")],
    scores: Annotated[Path, typer.Argument(help="The JSON Lines file to write.")],
    sets: str = "vhr10:16,solar:8,buildings:5,coco:5,dubai:3,roads:3",
    policy: str = "scripted",
    config: Path | None = None,
) -> None:
    """Write each query's IoU without and with the reader, and the number of requests."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = scores.with_suffix(".toml")
    settings.write_text(tomli_w.dumps(_SETTINGS | (tomllib.loads(config.read_text()) if config else {})))
    with scores.open("w") as file:
        for name, _, count in (each.partition(":") for each in sets.split(",")):
            for case in islice(cases(data, name, None), int(count)):
                reader = FolderReader(folder)
                alone = deixis.segment(case.image, case.text, config=config)
                read = deixis.segment(case.image, case.text, config=settings, vlm=reader, policy=policy)
                row = {"set": name, "alone": case.score(alone), "read": case.score(read), "requests": reader.requests}
                print(json.dumps(row | {"image": case.image.name, "text": case.text}), file=file, flush=True)
    (folder / "finished").touch()


if __name__ == "__main__":
    typer.run(main)
