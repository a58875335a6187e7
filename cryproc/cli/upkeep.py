"""`cryproc status` and `cryproc remove`."""

from typing import Annotated

from typer import Exit, Option

from cryproc.cli import options
from cryproc.cli.progress import say


def status(
    store: options.Store,
    verify: Annotated[bool, Option("--verify", help="Read every chunk; the next run repairs any damage.")] = False,
    config: options.Config = None,
) -> None:
    """Show what is done, failed and stale in a store."""
    from cryproc.io.config import load_settings
    from cryproc.pipeline.status import status as store_status

    result = store_status(store, verify=verify, settings=load_settings(config))
    say(result.lines)
    raise Exit(result.exit_status)


def remove(
    store: options.Store,
    recording: Annotated[list[str] | None, Option(metavar="SITE/NAME", help="A recording. Repeatable.")] = None,
    infant: Annotated[list[str] | None, Option(metavar="ID", help="An infant of the manifest. Repeatable.")] = None,
    site: Annotated[str | None, Option(metavar="SITE", help="The site, where a name occurs at several.")] = None,
    config: options.Config = None,
) -> None:
    """Erase a recording or an infant from a store. Later runs leave it out."""
    from cryproc.io.config import load_settings
    from cryproc.pipeline.removal import remove as remove_from

    say(remove_from(store, recordings=recording or (), infants=infant or (), site=site, settings=load_settings(config)))
