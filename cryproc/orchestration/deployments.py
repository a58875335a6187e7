"""The flows that run on a schedule."""

import cryproc.orchestration.telemetry  # noqa: F401

# isort: split
import json
from typing import Any

import prefect
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State
from pydantic import BaseModel, ConfigDict, Field

from cryproc.io.location import Location
from cryproc.orchestration.flows import conclude, cryproc_flow, run_as_tasks, storage_trouble
from cryproc.pipeline.request import Request, make_request
from cryproc.pipeline.run import execute
from cryproc.pipeline.summary import RunSummary
from cryproc.store import tables
from cryproc.store.files import Files

_REPORTED = ["task", "evaluation", "level", "site", "label", "infants", "precision", "recall", "f1", "f1_se", "kappa"]


class Study(BaseModel):
    """The arguments of `cryproc run`. Keys never go here: they come from the environment."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    input: str = Field(description="A folder or s3:// prefix with one subfolder per site, or a CSV manifest.")
    out: str = Field(description="The store: a folder or s3:// prefix.")
    tasks: list[str] = Field([], description="Any of cry, phases and prolongations; cry if empty.")
    method: str | None = Field(None, description="lstm, hmm or coro; the task's default if unset.")
    model: str | None = Field(None, description="Annotate with this stored model; train nothing.")
    adapt: bool = Field(True, description="Self-train on each site.")
    measures: bool = Field(True, description="Take the acoustic measures.")
    config: str | None = Field(None, description="A settings file, which each run reads anew.")
    workers: int | None = Field(None, description="The most workers at once.")
    cluster: str = Field("local", description="local, slurm, kubernetes, or a Dask scheduler's address.")

    def request(self, *, retrain: bool = False) -> Request:
        return make_request(**self.model_dump(), retrain=retrain)


@prefect.task(
    name="update store",
    retries=3,
    retry_delay_seconds=[60, 240, 1800],  # Outlasts the lease of a run that died.
    retry_condition_fn=storage_trouble,
    cache_policy=NO_CACHE,
    persist_result=False,
)
def _update(request: Request) -> RunSummary:
    """Nobody is there to start a scheduled run again, so it waits for a store that is busy or away."""
    return execute(request, run_stages=run_as_tasks)


@cryproc_flow("nightly")
def nightly(study: Study) -> State:
    """Process the recordings that are new or have changed."""
    return conclude(_update(study.request()))


@cryproc_flow("retrain")
def retrain(study: Study) -> State:
    """Train each site again. A self-trained model replaces the site's current one only if it is no worse."""
    return conclude(_update(study.request(retrain=True)))


@cryproc_flow("evaluate")
def evaluate(study: Study) -> State:
    """Bring the store up to date, and report each labelled site's accuracy on audio that its model has not seen."""
    request = study.request()
    state = conclude(_update(request))
    if rows := _site_scores(request):
        create_table_artifact(rows, key="cryproc-metrics", description="Frame scores by site and label")
    elif state.is_completed():
        return Completed(name="NothingToScore", message="No site has enough labels for a score.")
    return state


def _site_scores(request: Request) -> list[dict[str, Any]]:
    metrics = tables.read(Files(Location.parse(request.out, request.settings.store)), "metrics")
    rows = metrics.loc[metrics["level"] != "recording", _REPORTED]
    return json.loads(rows.to_json(orient="records", double_precision=3))  # A missing score becomes null.
