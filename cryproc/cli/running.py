"""`cryproc run`, `cryproc demo` and `cryproc check`."""

import shlex
from typing import Annotated

from typer import Exit, Option

from cryproc.cli import options
from cryproc.cli.progress import say, showing_progress


def run(
    input: options.Input,
    out: options.Out,
    task: options.Tasks = None,
    method: options.Method = None,
    model: options.Model = None,
    no_adapt: options.NoAdapt = False,
    no_measures: options.NoMeasures = False,
    retrain: Annotated[
        bool, Option("--retrain", help="Train each site again, and annotate it afresh if its model changes.")
    ] = False,
    config: options.Config = None,
    workers: options.Workers = None,
    cluster: options.Cluster = "local",
    prefect: Annotated[bool, Option("--prefect", help="Run as a Prefect flow, as with a configured API.")] = False,
) -> None:
    """Annotate recordings into a store. A repeated run redoes only what changed."""
    from cryproc.api.run import run as run_cohort

    with showing_progress() as progress:
        summary = run_cohort(
            input,
            out,
            task=task,
            method=method,
            model=model,
            adapt=not no_adapt,
            measures=not no_measures,
            retrain=retrain,
            config=config,
            workers=workers,
            cluster=cluster,
            prefect=prefect or None,
            progress=progress,
        )
    say(summary.lines())
    raise Exit(summary.exit_status)


def demo(out: Annotated[str, Option(metavar="DIR", help="A local folder to put it in.")] = "cryproc-demo") -> None:
    """Synthesise a three-site cohort, and run cryproc on it."""
    from cryproc.api.demo import make_demo_cohort

    manifest = make_demo_cohort(out)
    store = str(manifest.with_name("store"))
    say([f"The audio in {out} is synthetic: scores on it say nothing about real cries. Running"])
    say([f"  {shlex.join(['cryproc', 'run', str(manifest), '--out', store])}"])
    run(str(manifest), store)


def check(
    input: options.Input,
    out: Annotated[str | None, Option(metavar="STORE", help="Also try whether this store is writable.")] = None,
    task: options.Tasks = None,
    config: options.Config = None,
) -> None:
    """List an input's hours, labels, bad files and duplicates."""
    from cryproc.io.config import load_settings
    from cryproc.pipeline.check import check as check_input
    from cryproc.pipeline.request import check_choice

    check_choice(task or (), None)
    result = check_input(input, out, tuple(task or ("cry",)), load_settings(config))
    say(result.lines())
    raise Exit(result.exit_status)
