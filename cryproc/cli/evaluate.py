"""`cryproc evaluate`."""

from typing import Annotated

from typer import Argument, Exit, Option

from cryproc.cli import options
from cryproc.cli.progress import say

_FILE = "evaluation.csv"


def evaluate(
    found: Annotated[
        str,
        Argument(
            metavar="FOUND", help="A folder or s3:// prefix of label files, one file, or a store.", show_default=False
        ),
    ],
    reference: Annotated[
        str,
        Argument(metavar="REFERENCE", help="Likewise, or a manifest: the labels taken as true.", show_default=False),
    ],
    audio: Annotated[
        str | None, Option(metavar="INPUT", help="The recordings or their manifest, for lengths and infants.")
    ] = None,
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="cry (the default), phases or prolongations.")
    ] = None,
    overlap: Annotated[
        float, Option(metavar="SHARE", help="Events match if they have this share of their union in common.")
    ] = 0.5,
    out: Annotated[str | None, Option(metavar="DIR", help=f"A folder or s3:// prefix for {_FILE}.")] = None,
    config: options.Config = None,
) -> None:
    """Score label files against references, by frame and by event."""
    from cryproc.io.config import load_settings
    from cryproc.io.location import Location
    from cryproc.pipeline.evaluate import evaluate as compare
    from cryproc.query.destination import put
    from cryproc.store.tables import to_csv

    settings = load_settings(config)
    folder = None if out is None else Location.parse(out, settings.store)
    result = compare(found, reference, audio=audio, task=task, least_overlap=overlap, config=settings)
    say(result.lines())
    if folder is not None:
        put(folder / _FILE, to_csv(result.table))
        say([f"Wrote {folder / _FILE}"])
    raise Exit(result.exit_status)
