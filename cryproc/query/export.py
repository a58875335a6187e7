"""A selection of a store as label files or tables, for other programs."""

import os
import posixpath
from collections.abc import Sequence

from cryproc.errors import UsageError
from cryproc.io.labels import FORMATS, write_labels
from cryproc.io.location import Location
from cryproc.query.destination import put_new
from cryproc.query.selection import full_names
from cryproc.query.store import Store
from cryproc.store import tables
from cryproc.store.layout import Name
from cryproc.store.schema import TABLES
from cryproc.tasks import TASKS
from cryproc.timeline import Interval

TABLE_FORMATS = ("csv", "parquet")


def export_labels(store: Store, out: Location, format: str) -> int:
    """Write `<task>/<site>/<recording>` for each selected recording, always whole, and return how many files."""
    recordings = store.table("recordings")
    found: dict[tuple[str, ...], list[Interval]] = {}
    columns = ["task", "site", "recording", "start_s", "end_s", "label"]
    segments = store.whole.table("segments", recording=full_names(recordings)).merge(recordings[["site", "recording"]])
    for row in segments[columns].itertuples(index=False):
        found.setdefault(row[:3], []).append(Interval(*row[3:]))
    files = {}
    for task in store.selection.tasks(TASKS):
        annotated = recordings[recordings[f"{task}_model"] != ""]
        for site, recording, duration_s in annotated[["site", "recording", "duration_s"]].itertuples(index=False):
            labels, stem = found.get((task, site, recording), []), posixpath.basename(recording)
            content = write_labels(labels, format, duration_s=duration_s, recording=stem)
            files[f"{task}/{Name(site, recording).path}{FORMATS[format]}"] = content
    if not files:
        raise UsageError("the selection holds no annotated recording")
    with_audio = {_real(Location(path).parent) for path in store.whole.table("recordings")["path"]}
    for folder in dict.fromkeys((out / name).parent for name in files):
        if _real(folder) in with_audio:
            raise UsageError(
                f"{folder} holds recordings, and the next run would train on the model's own labels there; "
                "choose another --out"
            )
    put_new(out, files)
    return len(files)


def _real(folder: Location) -> str:
    return folder.url if folder.is_s3 else os.path.realpath(folder.path)


def export_tables(store: Store, out: Location, format: str, names: Sequence[str] = ()) -> int:
    """Write the named tables, or else all that the selection applies to, and return how many files."""
    files = {}
    for name in names or [name for name in TABLES if name != "confusion" or store.selection.whole_sites]:
        frame = store.table(name)
        files[f"{name}.{format}"] = tables.to_csv(frame) if format == "csv" else frame.to_parquet(compression="zstd")
    put_new(out, files)
    return len(files)
