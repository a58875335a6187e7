"""`cryproc experiment`."""

from typing import Annotated

from typer import Exit, Option

from cryproc.cli import options
from cryproc.cli.progress import say, showing_progress

_NAMES = "topology, features or cross-site; for cry also coro or snr; for prolongations, codebook. Repeatable."


def experiment(
    input: options.Input,
    out: Annotated[str, Option(metavar="STORE", help="A store, new or not. Results go to its experiments folder.")],
    task: Annotated[str, Option("--task", metavar="TASK", help="cry, phases or prolongations.")] = "cry",
    only: Annotated[list[str] | None, Option(metavar="NAME", help=_NAMES)] = None,
    grid: Annotated[
        list[str] | None, Option(metavar="SETTING=VALUES", help="Values to try, as hmm.states=1,2,3. Repeatable.")
    ] = None,
    minutes: Annotated[float, Option(metavar="N", help="Most labelled audio to use, over all sites.")] = 120,
    config: options.Config = None,
    workers: options.Workers = None,
    cluster: options.Cluster = "local",
) -> None:
    """Repeat the papers' experiments on your labelled audio. It also writes the best settings."""
    from cryproc.experiments.grids import parse_grids
    from cryproc.experiments.run import experiment as conduct

    with showing_progress() as progress:
        done = conduct(
            input,
            out,
            task=task,
            only=only or (),
            grids=parse_grids(grid or ()),
            minutes=minutes,
            config=config,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    say(done.lines())
    raise Exit(done.exit_status)
