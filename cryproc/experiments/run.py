"""Run the experiments of one task, and write their tables, plots and best settings."""

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import tomli_w

from cryproc.errors import DamagedError, UsageError
from cryproc.execution.executor import Executor
from cryproc.experiments import coro, naithani, wisniewski
from cryproc.experiments.bench import Bench
from cryproc.experiments.cache import Cache
from cryproc.experiments.grids import Changes, Grids, choose_grids, tables
from cryproc.experiments.plots import png
from cryproc.experiments.search import Outcome
from cryproc.io.config import Address, Config
from cryproc.io.location import Location
from cryproc.pipeline.context import Run
from cryproc.pipeline.request import make_request
from cryproc.pipeline.run import find_cohort
from cryproc.pipeline.stages import Progress, run_in_threads
from cryproc.pipeline.summary import listed
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import writing
from cryproc.store.tables import to_csv

Experiment = Callable[[Bench, Grids, Changes], Outcome | None]
_OF_HMM: dict[str, Experiment] = {
    "topology": naithani.topology,
    "features": naithani.features,
    "cross-site": naithani.cross_site,
}
EXPERIMENTS: Mapping[str, Mapping[str, Experiment]] = {
    "cry": _OF_HMM | {"coro": coro.parameters, "snr": coro.noise},
    "phases": _OF_HMM,
    "prolongations": {"codebook": wisniewski.codebook},
}
"""By task and name, in the order in which they run."""
BEST = "best.toml"
_HEADING = """\
# Your settings, with those that scored best in `cryproc experiment --task {task}`.
# Use it as `cryproc run --config`, with the --method whose table it changes.
"""


@dataclass(frozen=True)
class Experiments:
    """What `experiment` did. `computed` counts the jobs that it ran, and `best` holds the winning settings."""

    folder: str
    cohort: str
    outcomes: Mapping[str, Outcome]
    best: Changes
    computed: Mapping[str, int]
    failures: Mapping[Name, str]
    notes: Sequence[str]

    @property
    def exit_status(self) -> int:
        """0, or 3 if some recordings could not be read."""
        return 3 if self.failures else 0

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        """The closing summary."""
        lines = [self.cohort]
        for name, (table, _, shown, _) in self.outcomes.items():
            lines += ["", f"{name}:", table[list(shown)].to_string(index=False, na_rep="-", float_format="%.3f")]
        lines += ["", f"Tables and plots are in {self.folder}"]
        if self.best:
            lines.append(f"The best settings are in {BEST} there. Their scores won a contest, so they are optimistic.")
        failures = [f"{name}: {cause}" for name, cause in self.failures.items()]
        for title, entries in (("Left out, as they cannot be read:", failures), ("Notes:", list(self.notes))):
            lines += [title, *listed(entries)] if entries else []
        return lines


def experiment(
    input: Address,
    out: Address,
    *,
    task: str = "cry",
    only: str | Iterable[str] = (),
    grids: Grids | None = None,
    minutes: float = 120,
    config: Config = None,
    workers: int | None = None,
    cluster: str = "local",
    progress: Progress | None = None,
) -> Experiments:
    """Run the papers' experiments on at most about `minutes` of the labelled audio at `input`.

    `only` names some of the task's `EXPERIMENTS`, and `grids` gives the values to try for settings such as
    `hmm.states`. Results go to `experiments/<task>` in the store `out`. Finished jobs are not run again.
    """
    request = make_request(input, out, tasks=task, config=config, workers=workers, cluster=cluster)
    settings, wanted = request.settings, {only} if isinstance(only, str) else set(only)
    if unknown := sorted(wanted - set(EXPERIMENTS[task])):
        raise UsageError(f"--task {task} has no experiment {unknown[0]!r}; choose from {', '.join(EXPERIMENTS[task])}")
    if not 0 < minutes < math.inf:
        raise UsageError("--minutes must be a number above 0")
    if settings.training.folds < 2:
        raise UsageError("experiments are cross-validated, so training.folds must be 2 or more")
    grids = choose_grids(grids or {}, settings)
    executor = Executor(cluster, workers=workers, settings=settings.cluster)
    files, folder = Files(Location.parse(request.out, settings.store)), f"{layout.EXPERIMENTS}/{task}"
    cohort = find_cohort(request.input, settings, files.root)
    if not any(recording.labels for recording in cohort.recordings):
        raise UsageError("experiments need labels: put a label file with the audio's name beside the recordings")
    layout.create(files)

    outcomes: dict[str, Outcome] = {}
    best: Changes = {}
    with writing(files) as ledger, contextlib.ExitStack() as closing, executor:
        run = Run(request, ledger, executor, progress or Progress(), run_in_threads, notes=list(cohort.notes))
        bench = Bench(Cache(run, closing), cohort, task, minutes)
        for name, conduct in EXPERIMENTS[task].items():
            if (name in wanted or not wanted) and (outcome := _repairing(conduct, bench, grids, best)):
                outcomes[name], best = outcome, outcome.best
                files.write(f"{folder}/{name}.csv", to_csv(outcome.table))
                files.write(f"{folder}/{name}.png", png(outcome.figure))
        if not outcomes:
            raise UsageError("\n".join(run.notes))
        if best:
            files.write(
                f"{folder}/{BEST}", (_HEADING.format(task=task) + tomli_w.dumps(tables(settings, best))).encode()
            )
    return Experiments(
        str(files.root / folder), bench.describe(), outcomes, best, run.done, bench.cache.failures, run.notes
    )


def _repairing(conduct: Experiment, bench: Bench, grids: Grids, best: Changes) -> Outcome | None:
    """Conduct an experiment, extracting again any features that prove to be damaged."""
    repaired: set[str] = set()
    while True:
        try:
            return conduct(bench, grids, best)
        except DamagedError as damage:
            if repaired.issuperset(damage.args) or not bench.cache.withdraw_damaged(damage.args):
                raise
            repaired.update(damage.args)
