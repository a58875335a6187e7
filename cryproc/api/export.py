"""`cryproc.export`."""

from collections.abc import Iterable
from dataclasses import dataclass

from cryproc.errors import UsageError
from cryproc.io.config import Address
from cryproc.io.labels import FORMATS
from cryproc.io.location import Location
from cryproc.query.export import TABLE_FORMATS, export_labels, export_tables
from cryproc.query.store import Store, open_store

_FORMATS = (*FORMATS, *TABLE_FORMATS, "clips")


@dataclass(frozen=True)
class Exported:
    """Where an export went, and how many label files, tables or clips it holds."""

    folder: str
    count: int
    kind: str
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        return [f"Wrote {self.count} {self.kind}{'' if self.count == 1 else 's'} to {self.folder}", *self.notes]


def export(
    store: Store | Address,
    out: Address,
    *,
    format: str,
    table: str | Iterable[str] = (),
    all_cries: bool = False,
    include_speech: bool = False,
) -> Exported:
    """Write a store's label files, tables or clips of cries into the folder or `s3://` prefix `out`.

    The options are those of `cryproc export`. To export a part, or to give S3 settings, pass an opened store, such as
    `open_store("study").select(site="nursery")`. No file is ever replaced.
    """
    format, names = format.lower(), [table] if isinstance(table, str) else list(table)
    if format not in _FORMATS:
        raise UsageError(f"unknown format {format!r}; choose from {', '.join(_FORMATS)}")
    if (names and format not in TABLE_FORMATS) or ((all_cries or include_speech) and format != "clips"):
        raise UsageError("--table goes with csv and parquet, and --all-cries and --include-speech go with clips")
    opened = store if isinstance(store, Store) else open_store(store)
    folder = Location.parse(out, opened.settings.store)
    if folder.name.lower().endswith(FORMATS.get(format, f".{format}").lower()):
        raise UsageError(f"{folder} names a file, but an export is a folder of files; choose another --out")
    if format in TABLE_FORMATS:
        return Exported(folder.url, export_tables(opened, folder, format, names), "table")
    if format in FORMATS:
        return Exported(folder.url, export_labels(opened, folder, format), "model-labelled file")

    from cryproc.query.clips import FOLDER, INDEX, export_clips

    clips = export_clips(opened, folder, all_cries=all_cries, include_speech=include_speech)
    notes = (
        f"{INDEX} lists them. Left out: {clips.not_prominent} not prominent, {clips.with_speech} that may hold speech",
        "They may hold adult speech." if include_speech else "Speech can be missed: listen before you share.",
    )
    return Exported((folder / FOLDER).url, clips.written, "clip", notes)
