"""`cryproc plot`."""

from typing import Annotated

from typer import Argument, Option

from cryproc.cli import options
from cryproc.cli.progress import say


def plot(
    store: options.Store,
    recording: Annotated[
        str, Argument(metavar="RECORDING", help="SITE/NAME, or NAME where only one site has it.", show_default=False)
    ],
    start: Annotated[str, Option(metavar="TIME", help="From the recording's start: seconds, m:ss or h:mm:ss.")] = "0",
    end: Annotated[str | None, Option(metavar="TIME", help="Likewise; the recording's end by default.")] = None,
    task: Annotated[str | None, Option("--task", metavar="TASK", help="By default the recording's first.")] = None,
    out: Annotated[str, Option(metavar="FILE", help="A local .png, .pdf or .svg file to write.")] = "plot.png",
    config: options.Config = None,
) -> None:
    """Draw a recording's spectrogram, F0, scores and labels."""
    from cryproc.report.plot import plot as draw

    draw(store, recording, start=start, end=end, task=task, out=out, config=config)
    say([f"Wrote {out}"])
