"""`cryproc serve`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cryproc.cli import options
from cryproc.errors import UsageError

_OFF = "off"


def serve(
    input: options.Input,
    out: options.Out,
    task: options.Tasks = None,
    method: options.Method = None,
    model: options.Model = None,
    no_adapt: options.NoAdapt = False,
    no_measures: options.NoMeasures = False,
    config: options.Config = None,
    workers: options.Workers = None,
    cluster: options.Cluster = "local",
    nightly: Annotated[str, Option(metavar="CRON", help="When to process new recordings, or off.")] = "0 2 * * *",
    retrain: Annotated[str, Option(metavar="CRON", help="When to train each site again, or off.")] = "0 12 * * 0",
    evaluate: Annotated[str, Option(metavar="CRON", help="When to report accuracy, or off.")] = "0 7 * * 1",
    timezone: Annotated[str | None, Option(metavar="ZONE", help="Of the schedules; this machine's by default.")] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Of the deployments; by default it comes from the store.")
    ] = None,
) -> None:
    """Keep a store up to date on a schedule. It needs a Prefect server, and runs until it is interrupted."""
    from cryproc.io.location import Location
    from cryproc.orchestration.configured import prefect_api_configured

    source = Location.parse(input)
    if not source.is_s3 and not Path(source.path).exists():  # An empty folder or prefix may yet be filled.
        raise UsageError(f"{source} does not exist, so every scheduled run would fail; check the address")
    if not prefect_api_configured():
        raise UsageError(
            "schedules need a Prefect server. Start one with `prefect server start --analytics-off`, "
            "and set PREFECT_API_URL=http://127.0.0.1:4200/api"
        )
    from cryproc.orchestration import deployments, serving

    study = deployments.Study(
        input=input,
        out=out,
        tasks=task or [],
        method=method,
        model=model,
        adapt=not no_adapt,
        measures=not no_measures,
        config=config,
        workers=workers,
        cluster=cluster,
    )
    times = {"nightly": nightly, "retrain": retrain, "evaluate": evaluate}
    schedules = {flow: None if cron == _OFF else cron for flow, cron in times.items()}
    serving.serve(study, schedules, name=name, timezone=timezone)
