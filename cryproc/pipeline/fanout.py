"""Share the work on recordings among workers: many short ones to a job, and a long one over several jobs."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from cryproc.errors import DamagedError
from cryproc.execution.executor import Crashed
from cryproc.jobs.work import Done, Failed, Long, Outcome, Partly, Piece, Work, run_batch
from cryproc.pipeline.context import Run
from cryproc.pipeline.stages import by_site
from cryproc.store.layout import Name
from cryproc.store.ledger import Receipt

_OVERHEAD_S = 10
"""Opening a recording and committing its output cost about as much as this much audio."""
_JOB_S = (120, 4 * 3600)
"""The least and most audio in a job: enough to hide a round trip, and little enough to lose to a walltime."""
_JOBS_PER_SLOT = 16


@dataclass(frozen=True)
class Demand:
    """Work to do, and the ledger section and fields, `key` among them, with which to file its receipt."""

    work: Work
    section: str
    fields: Receipt


def fan_out(run: Run, step: str, demands: Sequence[Demand], *, light: bool) -> None:
    """Meet the demands, site by site. Damaged inputs raise one `DamagedError` once all the rest is done."""
    total_s = sum(demand.work.cost_s + _OVERHEAD_S for demand in demands)
    job_s = min(max(total_s / (run.executor.slots * _JOBS_PER_SLOT), _JOB_S[0]), _JOB_S[1])
    damaged: list[str] = []

    def meet(some: list[Demand]) -> None:
        damaged.extend(_Fanout(run, step, job_s).meet(some, light=light))

    run.step(step, len(demands), by_site(step, demands, lambda demand: demand.work.name.site, meet))
    if damaged:
        raise DamagedError(*damaged)


@dataclass
class _Fanout:
    run: Run
    step: str
    job_s: float
    waiting: dict[Name, Demand] = field(default_factory=dict)
    queue: deque[list[Piece]] = field(default_factory=deque)
    parts: dict[Name, tuple[int, dict[int, Any]]] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)

    def meet(self, demands: list[Demand], *, light: bool) -> list[str]:
        ledger, filled_s = self.run.ledger, self.job_s
        for demand in sorted(demands, key=lambda demand: -demand.work.cost_s):
            name = demand.work.name
            if ledger.done(demand.section, name) is None and not self.run.failed(name):
                self.waiting[name] = demand
                if filled_s >= self.job_s:
                    self.queue.append([])
                    filled_s = 0
                self.queue[-1].append(Piece(demand.work, shared=demand.work.cost_s > 2 * self.job_s))
                filled_s += demand.work.cost_s + _OVERHEAD_S
        while self.queue:  # Results add jobs, perhaps after the executor has seen the queue empty.
            for batch, outcomes in self.run.executor.map(run_batch, self._drain(), light=light):
                if not isinstance(outcomes, Crashed):
                    for piece, outcome in zip(batch, outcomes, strict=True):
                        self._take(piece, outcome)
                elif len(batch) > 1:
                    self.queue.extendleft([batch[: len(batch) // 2], batch[len(batch) // 2 :]])
                else:
                    self._take(batch[0], Failed(f"it crashes the process that reads it ({outcomes.reason})"))
                ledger.flush(lazily=True)
        return self.damaged

    def _drain(self) -> Iterator[list[Piece]]:
        while self.queue:
            batch = self.queue.popleft()
            if batch[0].work.name in self.waiting:
                yield batch

    def _take(self, piece: Piece, outcome: Outcome) -> None:
        work, name = piece.work, piece.work.name
        if name not in self.waiting:  # Another of its parts has failed.
            return
        if isinstance(outcome, Long):
            self.parts[name] = outcome.parts, {}
            size = max(round(outcome.parts * self.job_s / work.cost_s), 1)
            shares = (range(outcome.parts)[first : first + size] for first in range(0, outcome.parts, size))
            self.queue.extendleft(reversed([[Piece(work, share)] for share in shares]))
        elif isinstance(outcome, Partly):
            total, results = self.parts[name]
            results.update(zip(piece.parts or (), outcome.results, strict=True))
            self.run.progress.advance(self.step, len(outcome.results) / total)
            if len(results) == total:
                self.queue.appendleft([Piece(work, results=[results[index] for index in range(total)])])
        else:
            self._close(self.waiting.pop(name), outcome)

    def _close(self, demand: Demand, outcome: Done | Failed | DamagedError) -> None:
        name = demand.work.name
        if isinstance(outcome, Done):
            self.run.ledger.put(demand.section, name, outcome.receipt | demand.fields)
            self.run.count(self.step)
        elif isinstance(outcome, Failed):
            self.run.fail(name, outcome.cause)
        else:
            self.damaged += outcome.args
        total, results = self.parts.pop(name, (1, {}))
        self.run.progress.advance(self.step, 1 - len(results) / total)
