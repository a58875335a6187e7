"""A run as a Prefect flow, with one task for each stage of the pipeline."""

import cryproc.orchestration.telemetry  # noqa: F401

# isort: split
import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from prefect import flow, task
from prefect import settings as prefect_settings
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.exceptions import PrefectHTTPStatusError
from prefect.futures import as_completed
from prefect.states import Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from cryproc.errors import CryprocError, UnavailableError
from cryproc.pipeline.request import Request
from cryproc.pipeline.run import execute
from cryproc.pipeline.stages import MOST_STAGES, Progress, Stage
from cryproc.pipeline.summary import RunSummary


def cryproc_flow(name: str) -> Callable[[Callable[..., State]], Any]:
    """The decorator of every flow. None has retries of its own, which would also repeat a run for one bad file."""
    runner: Any = ThreadPoolTaskRunner(max_workers=MOST_STAGES)
    return flow(name=f"cryproc-{name}", task_runner=runner, persist_result=False)


def storage_trouble(_task: Any, _run: Any, state: State) -> bool:
    """Whether to retry. Storage may be back in a moment; bad input, a lost cluster or a bug would fail again."""
    return isinstance(state.data, UnavailableError)


@task(
    task_run_name="{title}",
    retries=2,
    retry_delay_seconds=[2, 10],
    retry_condition_fn=storage_trouble,
    cache_policy=NO_CACHE,  # The store knows what is finished.
    persist_result=False,
)
def _stage(title: str, run: Callable[[], None]) -> None:
    run()


def run_as_tasks(stages: Sequence[Stage]) -> None:
    """The `RunStages` of a flow. After an error the other stages end with the executor."""
    titles = (stage.name if stage.site is None else f"{stage.name}: {stage.site}" for stage in stages)
    futures: Any = [
        _stage.with_options(name=stage.name).submit(title, stage.run)
        for title, stage in zip(titles, stages, strict=True)
    ]
    for future in as_completed(futures):
        future.result()


def conclude(summary: RunSummary) -> State:
    """Attach the summary to the flow run. The final state comes from the store, not from the states of tasks."""
    as_code = "\n".join(f"    {line}" for line in "\n".join(summary.lines()).splitlines())  # Names are not markup.
    create_markdown_artifact(as_code, key="cryproc-summary", description="What the run did")
    if failed := len(summary.failures):
        total = summary.record["counts"]["recordings"]
        return Failed(message=f"{failed} of {total} recordings failed; the rest are done. See the summary artifact.")
    return Completed(message=summary.lines()[0])


def run_with_prefect(request: Request, progress: Progress | None = None) -> RunSummary:
    """`execute` as a flow run, on the configured server or else a temporary one. Errors keep their types."""
    summaries = []

    @cryproc_flow("run")
    def run(request: Request) -> State:
        summaries.append(execute(request, run_stages=run_as_tasks, progress=progress))
        return conclude(summaries[-1])

    with _server():
        state = run(request, return_state=True)
        if not summaries:
            state.result()
    return summaries[-1]


def check_server() -> None:
    """Raise unless the configured server lets us in. The message leaves its address out, as that may hold a key."""
    try:
        with get_client(sync_client=True) as client:
            if (error := client.api_healthcheck()) is None:  # That needs no password.
                client.read_flows(limit=1)
                return
    except PrefectHTTPStatusError as refusal:
        error = refusal
    if isinstance(error, PrefectHTTPStatusError) and error.response.status_code in (401, 403):
        trouble = "refuses access. Correct PREFECT_API_AUTH_STRING or PREFECT_API_KEY"
    else:
        trouble = f"does not answer ({type(error).__name__}). Start it, or correct PREFECT_API_URL"
    raise CryprocError(
        f"the configured Prefect server {trouble}; `cryproc run` works without it if PREFECT_API_URL is set to nothing"
    )


_TEMPORARY_PASSWORD = f"cryproc:{secrets.token_hex(16)}"


@contextmanager
def _server() -> Iterator[None]:
    if prefect_settings.get_current_settings().api.url:
        check_server()
        yield
        return
    temporary: dict[Any, Any] = {
        prefect_settings.PREFECT_SERVER_EPHEMERAL_ENABLED: True,
        prefect_settings.PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS: 180,
        prefect_settings.PREFECT_SERVER_API_AUTH_STRING: _TEMPORARY_PASSWORD,  # Others on this machine reach its port.
        prefect_settings.PREFECT_API_AUTH_STRING: _TEMPORARY_PASSWORD,
    }
    with prefect_settings.temporary_settings(temporary):
        yield


def _without_traceback(record: logging.LogRecord) -> bool:
    """A deliberate error says all that there is to say."""
    if record.exc_info and isinstance(record.exc_info[1], CryprocError):
        record.exc_info = None
    return True


for _name in ("prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_name).addFilter(_without_traceback)
