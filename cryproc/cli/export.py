"""`cryproc export`."""

from typing import Annotated

from typer import Option

from cryproc.cli import options
from cryproc.cli.progress import say

Sites = Annotated[list[str] | None, Option("--site", metavar="SITE", help="Only this site. Repeatable.")]
Infants = Annotated[list[str] | None, Option("--infant", metavar="ID", help="Only this infant. Repeatable.")]


def export(
    store: options.Store,
    format: Annotated[str, Option(metavar="KIND", help="lab, audacity, textgrid, eaf, rttm, csv, parquet or clips.")],
    out: Annotated[str, Option(metavar="DIR", help="A folder or s3:// prefix. No file in it is overwritten.")],
    site: Sites = None,
    infant: Infants = None,
    recording: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this recording, or SITE/RECORDING. Repeatable.")
    ] = None,
    task: Annotated[list[str] | None, Option("--task", metavar="TASK", help="Only this task. Repeatable.")] = None,
    start: Annotated[str | None, Option(metavar="TIME", help="From this clock time, as 2026-03-01 22:30.")] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="Until this clock time, which is excluded.")] = None,
    table: Annotated[list[str] | None, Option(metavar="NAME", help="csv, parquet: this table. Repeatable.")] = None,
    all_cries: Annotated[bool, Option("--all-cries", help="clips: also cries that are not prominent.")] = False,
    include_speech: Annotated[bool, Option("--include-speech", help="clips: also those that may hold speech.")] = False,
    config: options.Config = None,
) -> None:
    """Write label files, tables or clips of cries from a store."""
    from cryproc.api.export import export as write
    from cryproc.query.store import open_store

    opened = open_store(store, config=config)
    opened = opened.select(site=site, infant=infant, recording=recording, task=task, start=start, end=end)
    done = write(opened, out, format=format, table=table or (), all_cries=all_cries, include_speech=include_speech)
    say(done.lines())
