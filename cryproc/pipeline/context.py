"""What the stages of one run share."""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from cryproc.errors import DamagedError
from cryproc.execution.executor import Executor
from cryproc.io.cohort import Recording
from cryproc.pipeline.request import Request
from cryproc.pipeline.stages import Progress, RunStages, Stage
from cryproc.settings import Settings
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import FAILURES, Ledger

log = logging.getLogger("cryproc")


@dataclass
class Run:
    """`recordings` are those in the input. `done` counts what this run computed, and `seconds` times its steps."""

    request: Request
    ledger: Ledger
    executor: Executor
    progress: Progress
    run_stages: RunStages
    recordings: dict[Name, Recording] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    done: Counter[str] = field(default_factory=Counter)
    seconds: dict[str, float] = field(default_factory=dict)
    _counting: threading.Lock = field(default_factory=threading.Lock)

    @property
    def files(self) -> Files:
        return self.ledger.files

    @property
    def settings(self) -> Settings:
        return self.request.settings

    def step(self, name: str, total: int, stages: Sequence[Stage]) -> None:
        """Run the stages of one step, if it has any. Damage raises one `DamagedError` once they have all ended."""
        damaged: list[str] = []

        def attempt(stage: Stage) -> None:
            try:
                stage.run()
            except DamagedError as damage:
                damaged.extend(damage.args)

        if stages:
            self.ledger.flush()
            self.progress.start(name, total)
            with self.timing(name):
                self.run_stages([replace(stage, run=partial(attempt, stage)) for stage in stages])
            self.ledger.flush()
        if damaged:
            raise DamagedError(*damaged)

    @contextlib.contextmanager
    def timing(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - began, 3)

    def count(self, name: str) -> None:
        with self._counting:
            self.done[name] += 1

    def note(self, text: str) -> None:
        """Something for the closing summary."""
        if text not in self.notes:
            self.notes.append(text)

    def fail(self, name: Name, cause: str) -> None:
        log.info("%s failed: %s", name, cause)
        self.ledger.put(FAILURES, name, {"key": "failed", "cause": cause})

    def failed(self, name: Name) -> bool:
        return self.ledger.get(FAILURES, name) is not None
