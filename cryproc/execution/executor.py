"""Runs jobs on a cluster of any kind, or in this process."""

import itertools
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from types import FrameType
from typing import Any, Self, TypeVar

from cryproc.errors import ClusterError, UsageError
from cryproc.execution.call import Crashed, pack
from cryproc.execution.cluster import Cluster
from cryproc.execution.external import ExternalCluster
from cryproc.execution.kubernetes import KubernetesCluster
from cryproc.execution.local import LocalCluster
from cryproc.execution.machine import default_workers, one_numeric_thread
from cryproc.execution.session import Session, result_of
from cryproc.execution.slurm import SlurmCluster
from cryproc.settings.cluster import ClusterSettings

__all__ = ["Crashed", "Executor"]

J = TypeVar("J")
R = TypeVar("R")

_MOST_WORKERS = 10_000
_IN_PROCESS = threading.RLock()


class Executor:
    """A context manager that starts its cluster on first use and stops it on exit, Ctrl-C or SIGTERM.

    `cluster` is `local`, `slurm`, `kubernetes`, or the `tcp://` or `tls://` address of a running Dask scheduler.
    `workers` is the most jobs to run at once; 0 runs them in this process.

    >>> with Executor(workers=0, settings=ClusterSettings()) as executor:
    ...     list(executor.map(abs, [-1, 2]))
    [(-1, 1), (2, 2)]
    """

    def __init__(self, cluster: str = "local", *, workers: int | None = None, settings: ClusterSettings) -> None:
        self._cluster = _choose(cluster, workers, settings)
        self.slots: int = self._cluster.slots if self._cluster else 1
        """How many jobs can be expected to run at once."""
        self._session: Session | None = None
        self._abandoned: list[Future[Any]] = []
        self._stopped = False
        self._lock = threading.Lock()
        self._handlers = ExitStack()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    self._handlers.callback(signal.signal, number, signal.signal(number, self._interrupt))
        return self

    def __exit__(self, *_: object) -> None:
        with self._handlers:
            with self._lock:
                self._stopped = True
            if self._session is not None:
                self._session.close()

    def preload(self, *, workers: Iterable[str], driver: Iterable[str]) -> None:
        """Before the first job, name modules that will be needed.

        Local workers share one copy of theirs, and this process imports its own while they start.
        """
        if isinstance(self._cluster, LocalCluster):
            self._cluster.worker_modules, self._cluster.driver_modules = tuple(workers), tuple(driver)

    def map(
        self, function: Callable[[J], R], jobs: Iterable[J], *, light: bool = False
    ) -> Iterator[tuple[J, R | Crashed]]:
        """Each job with its result, as they complete. Several threads may call this at once.

        Jobs are drawn as they are needed, and again after each result even if they had run out. The job of a lost
        worker runs again, so it must be safe to run twice; one that kills its process every time gives `Crashed`.
        A job's exception is raised here. `light` says that the work is not worth starting a local cluster for.
        """
        if self._cluster is None or (light and isinstance(self._cluster, LocalCluster) and self._session is None):
            return self._map_here(function, jobs)
        return self._map_on(self._cluster, function, iter(jobs))

    def _map_here(self, function: Callable[[J], R], jobs: Iterable[J]) -> Iterator[tuple[J, R]]:
        for job in jobs:
            with _IN_PROCESS, one_numeric_thread():
                self._check_running()
                result = function(job)
            yield job, result

    def _map_on(self, cluster: Cluster, function: Callable[[J], R], jobs: Iterator[J]) -> Iterator[tuple[J, Any]]:
        earlier = set(self._abandoned)
        while earlier:  # A stage that is tried again must not overtake the jobs of its failed attempt.
            earlier -= self._some_done(cluster, earlier)
        pending: dict[Future[Any], J] = {}
        try:
            while True:
                # Twice what can run, so that workers go on while the caller deals with a result.
                window = 2 * max(self.slots, self._session.capacity if self._session else 0)
                for job in itertools.islice(jobs, max(0, window - len(pending))):
                    pending[self._started(cluster).submit(pack(function, job))] = job
                if not pending:
                    return
                for future in self._some_done(cluster, pending):
                    yield pending.pop(future), result_of(future)
        finally:
            self._abandoned += pending

    def _some_done(self, cluster: Cluster, futures: Iterable[Future[Any]]) -> set[Future[Any]]:
        done, _ = wait(futures, timeout=0.2, return_when=FIRST_COMPLETED)
        self._started(cluster).check()
        return done

    def _started(self, cluster: Cluster) -> Session:
        with self._lock:
            self._check_running()
            if self._session is None:
                self._session = Session(cluster)
            return self._session

    def _check_running(self) -> None:
        if self._stopped:
            raise ClusterError("the run was stopped")

    def _interrupt(self, number: int, _: FrameType | None) -> None:
        """Ends every thread's `map` too, as the main thread may wait for those threads on its way out."""
        self._stopped = True
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def _choose(name: str, workers: int | None, settings: ClusterSettings) -> Cluster | None:
    if workers is not None and not 0 <= workers <= _MOST_WORKERS:
        raise UsageError(f"the number of workers must be from 0 to {_MOST_WORKERS}")
    if name == "local":
        return None if workers == 0 else LocalCluster(workers or default_workers(), settings)
    if workers == 0:
        raise UsageError("0 workers means running in this process, which needs the cluster to be local")
    if name == "slurm":
        return SlurmCluster(workers, settings)
    if name == "kubernetes":
        return KubernetesCluster(workers, settings)
    return ExternalCluster(name, workers, settings)
