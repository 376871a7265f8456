"""Brings a workspace of an earlier release up to date. What the old files mean is in `migrations.app_workspaces`."""

import contextlib
from collections import defaultdict
from typing import Any

from deixis.app.workspace.finds import FINDS, KeptFinds
from deixis.app.workspace.folder import PREVIEW, WorkFolder
from deixis.app.workspace.ledger import Ledger, stamp_of
from deixis.app.workspace.records import UNNAMED, Query, Upload
from deixis.app.workspace.uploads import Uploads
from deixis.errors import InputError
from deixis.files import parse_json, read_text, validated
from deixis.migrations import app_workspaces as released
from deixis.notices import warn
from deixis.objects.verdicts import FILE_NAME, ImageVerdicts, JudgedImage
from deixis.trace.stored import Trace


def upgrade(folder: WorkFolder, uploads: Uploads, ledger: Ledger) -> None:
    """Only records are rewritten, and they come last, so an upgrade that is interrupted is simply done again."""
    for id in folder.ids("images"):
        file = folder.image_folder(id) / UNNAMED
        if file.is_file() and file.with_name(PREVIEW).is_file() and not folder.recorded_image(id):
            made = file.stat().st_mtime
            image = Upload(id=id, name=UNNAMED, file=UNNAMED, size=(0, 0), georeferenced=False, created=made)
            with contextlib.suppress(InputError):
                uploads.examined(image)
                folder.save(image)
    old = defaultdict(list)
    for id in folder.ids("queries"):
        if (query := folder.recorded_query(id) or _from_trace(folder, id)) and query.searched is None:
            old[query.request.image].append(query)
    for id, queries in old.items():
        try:
            _upgrade_queries(folder, uploads, ledger, id, sorted(queries, key=lambda query: query.created))
        except InputError as error:
            warn(f"The earlier corrections to {id} could not be taken up. ", error.notice)


def _from_trace(folder: WorkFolder, id: str) -> Query | None:
    """The first release kept no records."""
    if (trace := folder.read(file := folder.query_folder(id) / "trace.json", Trace)) is None:
        return None
    request = released.request_of(trace.model_dump(mode="json"))
    query = Query(id=id, first=id, request=request, created=file.stat().st_mtime, state="failed")
    for step in trace.steps:
        if step.kind == "error":
            query.error = step.summary()
        else:
            query.note(step)
    if trace.result:
        query.state, query.headline = "done", trace.result.headline()
    folder.save(query)
    return query


def _upgrade_queries(folder: WorkFolder, uploads: Uploads, ledger: Ledger, image: str, queries: list[Query]) -> None:
    def stored(id: str, name: str) -> Any:
        path = folder.query_folder(id) / name
        with contextlib.suppress(InputError):
            return parse_json(read_text(path), str(path))
        return {}

    traces = {query.id: stored(query.id, "trace.json") for query in queries if query.state == "done"}
    said, given, seen = released.verdicts_of([query.model_dump(mode="json") for query in queries], traces)
    verdicts = []
    if said:
        identity = JudgedImage.of(uploads.examined(folder.image(image)))
        verdicts = validated(ImageVerdicts, {"image": identity, "verdicts": said}, "Their traces").verdicts
        if not (folder.image_folder(image) / FILE_NAME).exists():
            ledger.add(image, identity, verdicts)
    for query in queries:
        findings, trace = stored(query.first, "findings.json"), traces.get(query.first, {})
        if query.id == query.first and query.state == "done":
            finds = validated(KeptFinds, released.finds_of(findings, trace), "Their findings")
            folder.write(folder.query_folder(query.id) / FINDS, finds)
        query.searched = dict.fromkeys(released.nouns_of(findings, trace), "normal")
        query.compiled, query.turns = released.compiled_of(findings, trace), given.get(query.id, [])
        query.honoured = stamp_of([each for each in verdicts if each.turn in seen.get(query.id, ())])
    for query in queries:
        folder.save(query)
