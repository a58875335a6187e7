"""The `cryproc` command, and its exit status."""

import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from cryproc.cli import evaluate, experiment, export, plot, review, running, serve, upkeep
from cryproc.cli.progress import say
from cryproc.errors import CryprocError, UsageError
from cryproc.execution.machine import ONE_THREAD, collect_rarely
from cryproc.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for _command in (
    running.run,
    running.demo,
    running.check,
    plot.plot,
    export.export,
    review.review,
    evaluate.evaluate,
    experiment.experiment,
    upkeep.status,
    upkeep.remove,
    serve.serve,
):
    app.command()(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        say([f"cryproc {__version__}"])
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn ward and home audio into a cry database.

    Start with `cryproc demo`, or with `cryproc run FOLDER --out STORE` on your own audio.

    Exit status: 0 done; 2 bad usage, settings or labels; 3 finished, but some recordings failed; 1 anything else.
    """


def main() -> None:
    """The entry point of a process that is ours alone."""
    collect_rarely()
    os.environ.update(ONE_THREAD)  # Workers give the parallelism; idle thread pools only cost time.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name that the terminal cannot show must not end a run.
    try:
        dispatch(sys.argv[1:])
    finally:
        gc.freeze()  # Or it would all be swept on exit.


def dispatch(arguments: list[str]) -> None:
    """Run one command. It always ends in `SystemExit`."""
    try:
        app(arguments, prog_name="cryproc")
    except (CryprocError, OSError) as error:
        logging.getLogger("cryproc").debug("stopped", exc_info=True)
        say([f"cryproc: {error}"], error=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
