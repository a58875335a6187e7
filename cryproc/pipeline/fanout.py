"""Share the work on recordings among workers: many short ones to a job, and a long one over several jobs."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from cryproc.errors import DamagedError
from cryproc.execution.executor import Crashed
from cryproc.jobs.work import Done, Failed, Long, Outcome, Partly, Piece, Work, run_batch
from cryproc.pipeline.context import Run
from cryproc.pipeline.stages import by_site
from cryproc.store.layout import Name
from cryproc.store.ledger import Receipt

_OVERHEAD_S = 10
"""Opening a recording and committing its output cost about as much as this much audio."""
_LIGHT_S = 1200
"""Work on less audio than this is over before a cluster would have started."""
_JOB_S = (300, 4 * 3600)
"""The least and most audio in a job: enough to hide a round trip, and little enough to lose to a walltime."""
_JOBS_PER_SLOT = 8
_SCHEDULING_S = 8
"""A worker gets through this much audio while the scheduler deals with one job."""


@dataclass(frozen=True)
class Demand:
    """Work to do, and the ledger section and fields, `key` among them, with which to file its receipt."""

    work: Work
    section: str
    fields: Receipt


def fan_out(run: Run, step: str, demands: Sequence[Demand], *, light: bool | None = None) -> None:
    """Meet the demands, site by site. Damaged inputs raise one `DamagedError` once all the rest is done.

    `light` says whether the work is not worth a cluster; by default its amount decides.
    """
    total_s = sum(demand.work.cost_s + _OVERHEAD_S for demand in demands)
    pace = _Pace(total_s, run.executor.slots)

    def meet(some: list[Demand]) -> None:
        _Fanout(run, step, pace).meet(some, light=total_s < _LIGHT_S if light is None else light)

    run.step(step, len(demands), by_site(step, demands, lambda demand: demand.work.name.site, meet))


class _Pace:
    """The size of the next job, for all the sites of a step. Jobs shrink near the end, so workers finish together."""

    def __init__(self, total_s: float, slots: int) -> None:
        self._left_s, self._slots = total_s, slots
        self._most_s = min(max(total_s / (slots * _JOBS_PER_SLOT), _JOB_S[0]), _JOB_S[1])
        self._mutex = threading.Lock()

    @property
    def job_s(self) -> float:
        return min(max(self._left_s / (2.5 * self._slots), _JOB_S[0], _SCHEDULING_S * self._slots), self._most_s)

    def spend(self, cost_s: float) -> None:
        with self._mutex:
            self._left_s -= cost_s


@dataclass
class _Fanout:
    """The jobs of one site, cut as they are drawn: first those that are `ready`, then parts, then whole works."""

    run: Run
    step: str
    pace: _Pace
    waiting: dict[Name, Demand] = field(default_factory=dict)
    ready: deque[list[Piece]] = field(default_factory=deque)
    begun: deque[tuple[Work, range]] = field(default_factory=deque)
    whole: deque[Work] = field(default_factory=deque)
    parts: dict[Name, tuple[int, dict[int, Any]]] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)

    def meet(self, demands: list[Demand], *, light: bool) -> None:
        ledger = self.run.ledger
        for demand in sorted(demands, key=lambda demand: -demand.work.cost_s):
            name = demand.work.name
            if ledger.done(demand.section, name) is None and not self.run.failed(name):
                self.waiting[name] = demand
                self.whole.append(demand.work)
        for batch, outcomes in self.run.executor.map(run_batch, self, light=light):
            if not isinstance(outcomes, Crashed):
                for piece, outcome in zip(batch, outcomes, strict=True):
                    self._take(piece, outcome)
            elif len(batch) > 1:
                self.ready.extend([batch[: len(batch) // 2], batch[len(batch) // 2 :]])
            else:
                self._take(batch[0], Failed(f"it crashes the process that reads it ({outcomes.reason})"))
            ledger.flush(lazily=True)
        if self.damaged:
            raise DamagedError(*self.damaged)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> list[Piece]:
        """Results add jobs, so there may be more after it has run out."""
        while self.begun and self.begun[0][0].name not in self.waiting:
            self.begun.popleft()
        if self.ready:
            return self.ready.popleft()
        if self.begun:
            return [self._share()]
        if self.whole:
            return self._batch()
        raise StopIteration

    def _share(self) -> Piece:
        work, left = self.begun.popleft()
        part_s = work.cost_s / self.parts[work.name][0]
        share = left[: max(round(self.pace.job_s / part_s), 1)]
        if len(share) < len(left):
            self.begun.appendleft((work, left[len(share) :]))
        self.pace.spend(len(share) * part_s)
        return Piece(work, share)

    def _batch(self) -> list[Piece]:
        job_s, filled_s, batch = self.pace.job_s, 0.0, []
        while self.whole and filled_s < job_s:
            work = self.whole.popleft()
            batch.append(Piece(work, shared=work.cost_s > 2 * job_s))
            filled_s += work.cost_s + _OVERHEAD_S
            self.pace.spend(_OVERHEAD_S + (0 if batch[-1].shared else work.cost_s))
        return batch

    def _take(self, piece: Piece, outcome: Outcome) -> None:
        work, name = piece.work, piece.work.name
        if name not in self.waiting:  # Another of its parts has failed.
            return
        if isinstance(outcome, Long):
            self.parts[name] = outcome.parts, {}
            self.begun.append((work, range(outcome.parts)))
        elif isinstance(outcome, Partly):
            total, results = self.parts[name]
            results.update(zip(piece.parts or (), outcome.results, strict=True))
            self.run.progress.advance(self.step, len(outcome.results) / total)
            if len(results) == total:
                self.ready.append([Piece(work, results=[results[index] for index in range(total)])])
        else:
            self.pace.spend(work.cost_s if piece.shared else 0)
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
