"""One run, from the input to the published tables."""

import json
import uuid
from datetime import UTC, datetime
from functools import partial

from cryproc.errors import DamagedError, InputProblems, UsageError
from cryproc.execution.executor import Executor
from cryproc.io.cohort import Cohort, discover
from cryproc.io.cohort.listing import AUDIO_EXTENSIONS, extension_of
from cryproc.io.failures import raise_if_outage, storage_errors
from cryproc.io.location import Location
from cryproc.pipeline import publish, recordings, references, sources
from cryproc.pipeline.context import Run, log
from cryproc.pipeline.plan import Plan, make_plans, needs_labels
from cryproc.pipeline.repair import withdraw_damaged
from cryproc.pipeline.request import Request
from cryproc.pipeline.stages import Progress, RunStages, Stage, run_in_threads
from cryproc.pipeline.summary import RunSummary, summarise
from cryproc.pipeline.training import Training
from cryproc.pipeline.validation import validate
from cryproc.settings import Settings
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.ledger import LABELS, SOURCES, writing

_MEASURED_TASKS = ("cry", "phases")
_JOB_MODULES = ("cryproc.jobs.extract", "cryproc.jobs.annotate", "cryproc.features.cry")


def find_cohort(input: str, settings: Settings, store: Location | None = None) -> Cohort:
    """The recordings of an input, leaving out a store that lies within it."""
    source = Location.parse(input, settings.input)
    inside = store is not None and store.url.startswith(f"{source.url}/")
    try:
        if store and inside and not layout.exists(Files(store)):
            _require_no_audio(store)
        return discover(source, settings=settings, skip=store if inside else None)
    except storage_errors(source) as error:
        raise_if_outage(source, error)
        raise UsageError(f"cannot read the input {source}: {error}") from error


def _require_no_audio(store: Location) -> None:
    if heard := next((e.name for e in store.walk(hidden=False) if extension_of(e.name) in AUDIO_EXTENSIONS), None):
        raise UsageError(f"{store} holds recordings, such as {heard}, and runs pass a store over; choose another --out")


def execute(
    request: Request, *, run_stages: RunStages = run_in_threads, progress: Progress | None = None
) -> RunSummary:
    """Bring a store up to date with its input. What is finished stays finished, whenever this is interrupted."""
    started, settings = datetime.now(UTC), request.settings
    executor = Executor(request.cluster, workers=request.workers, settings=settings.cluster)
    files = Files(Location.parse(request.out, settings.store))
    plans = make_plans(request.tasks, request.method, request.model, settings)
    of_models = [module for plan in plans for module in plan.model_type.slow_imports]
    executor.preload(workers=[*_JOB_MODULES, *of_models], driver=publish.MODULES)
    cohort = find_cohort(request.input, settings, files.root)
    if not any(recording.labels for recording in cohort.recordings) and not layout.exists(files):
        _require_models(plans)
    layout.create(files)
    with writing(files) as ledger, executor:
        run = Run(request, ledger, executor, progress or Progress(), run_stages, notes=list(cohort.notes))
        _take_in(run, cohort, plans)
        repaired: set[str] = set()
        while True:
            try:
                _compute(run, plans)
                break
            except DamagedError as damage:
                if repaired.issuperset(damage.args):
                    raise
                log.warning("Recomputing what is damaged in the store: %s", ", ".join(damage.args[:5]))
                repaired.update(damage.args)
                withdraw_damaged(ledger, damage.args)
        if absent := sum(not source["in_input"] for source in ledger.all(SOURCES).values()):
            run.note(f"{absent} recordings that are not in this input keep their results; `cryproc remove` drops them")
        summary = summarise(run, plans, f"{started:%Y%m%dT%H%M%S}Z-{uuid.uuid4().hex[:6]}", started)
        files.write(f"{layout.RUNS}/{summary.record['run']}.json", json.dumps(summary.record, indent=1).encode())
    return summary


def _require_models(plans: list[Plan]) -> None:
    if lacking := [needs_labels(plan) for plan in plans if not (plan.given or plan.bundled)]:
        raise UsageError("\n".join(lacking))


def _take_in(run: Run, cohort: Cohort, plans: list[Plan]) -> None:
    """Check the input against the store and read its labels. Stored results are touched only if all is well."""
    ledger, labels = run.ledger, run.settings.labels
    run.recordings = sources.admit(ledger, cohort)
    problems = references.update_labels(ledger, run.recordings, labels)
    problems += references.name_problems(ledger, run.recordings, [plan.task for plan in plans], labels)
    if problems:
        raise InputProblems(dict.fromkeys(problems))
    files = [file for receipt in ledger.all(LABELS).values() for file in receipt["files"]]
    if not files:
        _require_models(plans)
    if skipped := references.passed_over(ledger):
        run.note(f"{len(skipped)} text files hold no labels that cryproc knows, and were passed over: {skipped[0]}")
    if points := sum(file["points"] for file in files):
        run.note(f"{points} point labels have no length, and were passed over")
    sources.register(ledger, run.recordings)


def _compute(run: Run, plans: list[Plan]) -> None:
    for features in {plan.features.name: plan.features for plan in plans}.values():
        recordings.extract(run, features)
    for name in sources.settle(run.ledger):
        run.recordings.pop(name, None)
        run.note(f"{name} is a copy of a removed recording, and was left out")
    for training in [Training(run, plan) for plan in plans]:
        plan, models = training.plan, training.choose()
        recordings.annotate(run, plan, {site: receipt["key"] for site, receipt in models.items()})
        validate(training, models)
        if run.request.measures and plan.task in _MEASURED_TASKS:
            recordings.measure(run, plan)
    sources.sweep(run.ledger)
    if not publish.is_current(run.ledger):
        run.step("tables", 1, [Stage("tables", None, partial(publish.publish, run.ledger))])
        run.count("tables")
        run.progress.advance("tables", 1)
