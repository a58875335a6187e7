"""`cryproc review`."""

import math
import shlex
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cryproc.cli import options
from cryproc.cli.export import Infants, Sites
from cryproc.cli.progress import say
from cryproc.errors import UsageError

if TYPE_CHECKING:
    from cryproc.query.review.take import Taken


def review(
    store: options.Store,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="An empty folder for the clips; with --take, a folder for the label files."),
    ] = None,
    minutes: Annotated[float, Option(metavar="N", help="Minutes to listen to for each site.")] = 5,
    format: Annotated[str, Option(metavar="KIND", help="Drafts for audacity, or textgrid for Praat.")] = "audacity",
    site: Sites = None,
    infant: Infants = None,
    take: Annotated[
        str | None, Option(metavar="DIR", help="Take this folder's corrections in, as label files beside the audio.")
    ] = None,
    config: options.Config = None,
) -> None:
    """Choose clips for you to correct, and take the result in."""
    from cryproc.io.location import Location
    from cryproc.query.review.prepare import prepare
    from cryproc.query.review.take import take as take_in
    from cryproc.query.store import open_store

    opened = open_store(store, config=config)
    if take is not None:
        if site or infant:
            raise UsageError("--take takes every corrected clip; leave out --site and --infant")
        labels = None if out is None else Location.parse(out, opened.settings.input)
        say(_taken_lines(take_in(opened, Location.parse(take, opened.settings.store), out=labels), out))
        return
    if out is None:
        raise UsageError("give --out for a new review, or --take for a corrected one")
    opened, folder = opened.select(site=site, infant=infant), Location.parse(out, opened.settings.store)
    clips, lines = prepare(opened, folder, minutes=minutes, format=format.lower()).clips, []
    for name in opened.table("recordings")["site"].unique():
        own = [clip.duration_s for clip in clips if clip.site == name]
        lines.append(f"{name}: {len(own)} clips, {sum(own) / 60:.1f} min" if own else f"{name}: nothing to review")
    say([*lines, f"The clips may hold speech. Correct the drafts as {folder / 'README.txt'} says, and then run"])
    say([f"  {shlex.join(['cryproc', 'review', store, '--take', out, *(['--config', config] if config else [])])}"])


def _taken_lines(taken: "Taken", out: str | None) -> list[str]:
    minutes = sum(clip.duration_s for clip in taken.corrected) / 60
    lines = [f"Took {len(taken.corrected)} clips ({minutes:.1f} min) into {len(taken.written)} label files."]
    if taken.waiting:
        lines.append(
            f"Left out, as still drafts or without a label file: {len(taken.waiting)}, first {taken.waiting[0]}"
        )
    rows = {row["site"]: row for row in taken.accuracy.to_dict("records")}
    lines.append("Accuracy of the annotations before these corrections, from the random clips (± standard error):")
    for site in dict.fromkeys(clip.site for clip in taken.corrected):
        if row := rows.get(site):
            found = ", ".join(f"{name} {_figure(row, name.lower())}" for name in ("F1", "precision", "recall"))
            lines.append(f"  {site}: {found} ({row['clips']} clips)")
        else:
            lines.append(f"  {site}: unknown until its first random clips are corrected")
    if out is None:
        return [*lines, "They lie beside the audio. Repeat your `cryproc run` to train on them."]
    return [*lines, f"They lie in {out}. Name them in the manifest's `labels` column, and repeat your `cryproc run`."]


def _figure(row: dict[str, Any], name: str) -> str:
    value, error = row[name], row[f"{name}_se"]
    return "undefined" if math.isnan(value) else f"{value:.2f}" if math.isnan(error) else f"{value:.2f} ± {error:.2f}"
