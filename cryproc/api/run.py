"""`cryproc.run`."""

from collections.abc import Iterable

from cryproc.io.config import Address, Config
from cryproc.orchestration.configured import prefect_api_configured
from cryproc.pipeline.request import make_request
from cryproc.pipeline.run import execute
from cryproc.pipeline.stages import Progress
from cryproc.pipeline.summary import RunSummary


def run(
    input: Address,
    out: Address,
    *,
    task: str | Iterable[str] | None = None,
    method: str | None = None,
    model: Address | None = None,
    adapt: bool = True,
    measures: bool = True,
    retrain: bool = False,
    config: Config = None,
    workers: int | None = None,
    cluster: str = "local",
    prefect: bool | None = None,
    progress: Progress | None = None,
) -> RunSummary:
    """Annotate the recordings at `input` into the store `out`, redoing only what has changed.

    The arguments are those of `cryproc run`. `task` is one name or several, and `config` a TOML file or its tables as
    a mapping. With `prefect` left at None, the run goes through the Prefect flow if a Prefect API is configured.

    Recordings that fail are listed in the summary's `failures`. Bad arguments, settings or labels raise
    `cryproc.UsageError`, and other deliberate errors `cryproc.CryprocError`.
    """
    request = make_request(
        input,
        out,
        tasks=() if task is None else task,
        method=method,
        model=model,
        adapt=adapt,
        measures=measures,
        retrain=retrain,
        config=config,
        workers=workers,
        cluster=cluster,
    )
    if prefect or (prefect is None and prefect_api_configured()):
        from cryproc.orchestration.flows import run_with_prefect

        return run_with_prefect(request, progress=progress)
    return execute(request, progress=progress)
