"""`cryproc export`."""

from typing import Annotated

from typer import Option

from cryproc.cli import options
from cryproc.cli.progress import say
from cryproc.errors import UsageError

Sites = Annotated[list[str] | None, Option("--site", metavar="SITE", help="Only this site. Repeatable.")]
Infants = Annotated[list[str] | None, Option("--infant", metavar="ID", help="Only this infant. Repeatable.")]
_FORMATS = ("textgrid", "audacity", "eaf", "rttm", "csv", "parquet", "clips")


def export(
    store: options.Store,
    format: Annotated[str, Option(metavar="KIND", help=f"{', '.join(_FORMATS)}.")],
    out: Annotated[str, Option(metavar="DIR", help="A folder or s3:// prefix. No file in it is overwritten.")],
    site: Sites = None,
    infant: Infants = None,
    recording: Annotated[list[str] | None, Option(metavar="NAME", help="Only this recording. Repeatable.")] = None,
    task: Annotated[list[str] | None, Option("--task", metavar="TASK", help="Only this task. Repeatable.")] = None,
    start: Annotated[str | None, Option(metavar="TIME", help="From this clock time, as 2026-03-01 22:30.")] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="Until this clock time, which is excluded.")] = None,
    table: Annotated[list[str] | None, Option(metavar="NAME", help="csv, parquet: this table. Repeatable.")] = None,
    all_cries: Annotated[bool, Option("--all-cries", help="clips: also cries that are not prominent.")] = False,
    include_speech: Annotated[bool, Option("--include-speech", help="clips: also those that may hold speech.")] = False,
    config: options.Config = None,
) -> None:
    """Write label files, tables or audio clips of cries from a store."""
    from cryproc.io.location import Location
    from cryproc.query.export import TABLE_FORMATS, export_labels, export_tables
    from cryproc.query.store import open_store

    if (format := format.lower()) not in _FORMATS:
        raise UsageError(f"unknown format {format!r}; choose from {', '.join(_FORMATS)}")
    if (table and format not in TABLE_FORMATS) or ((all_cries or include_speech) and format != "clips"):
        raise UsageError("--table goes with csv and parquet, and --all-cries and --include-speech go with clips")
    opened = open_store(store, config=config)
    opened = opened.select(site=site, infant=infant, recording=recording, task=task, start=start, end=end)
    folder = Location.parse(out, opened.settings.store)
    if format in TABLE_FORMATS:
        say([f"Wrote {export_tables(opened, folder, format, table or ())} tables to {folder}"])
    elif format != "clips":
        say([f"Wrote {export_labels(opened, folder, format)} model-labelled files to {folder}"])
    else:
        from cryproc.query.clips import FOLDER, INDEX, export_clips

        clips = export_clips(opened, folder, all_cries=all_cries, include_speech=include_speech)
        say(
            [
                f"Wrote {clips.written} clips and {INDEX} to {folder / FOLDER}",
                f"Left out: {clips.not_prominent} not prominent, {clips.with_speech} that may hold adult speech",
                "They may hold adult speech." if include_speech else "Speech can be missed: listen before you share.",
            ]
        )
