"""Joins the shards of one run."""

import shutil

from deixis.batch.folder.overwriting import check_others_are_safe
from deixis.batch.folder.records import RunFolder, SampleRecord, query_files
from deixis.batch.folder.versions import take_folder
from deixis.batch.merged.export import MERGED_FILES
from deixis.batch.samples import folder_name
from deixis.errors import InputError
from deixis.migrations.runs import has_weak_fingerprint
from deixis.outputs.folder import unwritable, written_in


def merge(shards: list[RunFolder], out: RunFolder) -> None:
    """Copy the shards' records and query folders into one run. A failure never replaces an answer."""
    runs = [shard.run() for shard in shards]
    for shard, run in zip(shards, runs, strict=True):
        if difference := runs[0].difference(run) or (run.expected != runs[0].expected and "--limit"):
            raise _different(shard, shards[0], difference)
        if run.id != runs[0].id:
            raise _different(shard, shards[0], "the version of Deixis")
    _check_records(shards, out)
    ids = (record.id for shard in shards for record in shard.records())
    check_others_are_safe(out, ids, () if runs[0].protocol else MERGED_FILES)
    for shard, run in zip(shards, runs, strict=True):
        take_folder(out, run)
        if shard.path.resolve() == out.path.resolve():
            continue
        try:
            if (shard.path / "settings.toml").exists() and not (out.path / "settings.toml").exists():
                out.write("settings.toml", (shard.path / "settings.toml").read_bytes())
            for record in shard.records():
                _copy(record.model_copy(update={"defaults": record.defaults or run.first_id}), shard, out)
        except OSError as error:
            raise unwritable(out.path, error) from error
    merged = {record.id for shard in shards for record in shard.records()}
    places = {record.index for record in out.records() if record.id in merged}
    for record in [record for record in out.records() if record.id not in merged and record.index in places]:
        out.set_aside(record)  # Its row has been deleted since an earlier merge.


def _different(one: RunFolder, other: RunFolder, difference: str) -> InputError:
    return InputError(
        one.path, " and ", other.path, f" are shards of different runs ({difference}); merge those of one."
    )


def _check_records(shards: list[RunFolder], out: RunFolder) -> None:
    """Refuse shards that answered different samples under one id or place, or would replace someone's files."""
    seen: dict[str | int, tuple[object, RunFolder]] = {}
    for shard in shards:
        for record in shard.records():
            claims: dict[str | int, object] = {record.index: record.id}
            if record.status != "error" and not has_weak_fingerprint(record.fingerprint):
                claims[record.id] = record.fingerprint
            for key, claim in claims.items():
                earlier, other = seen.setdefault(key, (claim, shard))
                if earlier != claim and other is not shard:
                    raise _different(shard, other, f'the query "{record.id}" or its files')
            answer, target = (folder.path / folder_name(record.id) for folder in (shard, out))
            if target.exists() and shard.path.resolve() != out.path.resolve():
                written_in(target).check(written_in(answer).names())


def _copy(record: SampleRecord, shard: RunFolder, out: RunFolder) -> None:
    earlier = out.record(record.id)
    if earlier and earlier.status != "error":
        if record.status == "error":
            return
        if earlier.fingerprint != record.fingerprint:  # It is left from a merge of the shards as they were before.
            out.set_aside(earlier)
    out.clear(record.id)
    for path in query_files(shard.path / folder_name(record.id)):
        (out.path / path.parent.name).mkdir(exist_ok=True)
        shutil.copy2(path, out.path / path.parent.name)
    out.save(record)
