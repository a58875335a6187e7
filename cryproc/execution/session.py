"""A started cluster: an event loop in a thread of its own, which hands out jobs and watches the workers."""

import asyncio
import logging
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any

from cryproc.errors import ClusterError
from cryproc.execution.call import Crashed, perform, unpack
from cryproc.execution.cluster import Cluster
from cryproc.version import __version__

if TYPE_CHECKING:
    from distributed import Client

_MOST_LOST_WORKERS = 8
_log = logging.getLogger(__name__)


class Session:
    """Starts `cluster` in the background. Its public methods may be called from any thread."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._client: Client
        self._failure: BaseException | None = None
        self._open = threading.Lock()  # Held while the loop is spoken to; it closes only after `_failure` is set.
        self._capacity = self._running = self._demand = 0
        self._room = asyncio.Condition()
        self._jobs: set[asyncio.Task[Any]] = set()
        self._loop = asyncio.new_event_loop()
        self._main = self._loop.create_task(self._keep_running())
        self._thread = threading.Thread(target=self._run_loop, name="cryproc-cluster", daemon=True)
        self._thread.start()

    @property
    def capacity(self) -> int:
        """How many jobs the cluster takes now."""
        return self._capacity

    def submit(self, call: bytes) -> Future[Any]:
        """The future result of a packed call. If the cluster fails it may never come: poll `check` as well."""
        with self._open:
            self.check()
            return asyncio.run_coroutine_threadsafe(self._result(call), self._loop)

    def check(self) -> None:
        """Raise whatever ended the cluster, if it has ended."""
        if self._failure is not None:
            raise self._failure

    def close(self) -> None:
        """Stop the cluster and wait until that is done."""
        with self._open:
            if self._failure is None:
                self._loop.call_soon_threadsafe(self._stop)
        self._thread.join()

    def _stop(self) -> None:
        if self._failure is None:  # Otherwise the clean-up has begun, and must not be cut short.
            self._failure = ClusterError("the cluster was stopped")
            self._main.cancel()

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._main]))
            with self._open:
                if not self._main.cancelled() and (error := self._main.exception()):
                    _log.warning("the cluster did not stop cleanly: %s", error)

    async def _keep_running(self) -> None:
        async with AsyncExitStack() as stack:
            try:
                self._client = await self._cluster.start(stack)
                await self._watch()
            except Exception as error:
                self._failure = error
            finally:
                for job in self._jobs:
                    job.cancel()

    async def _watch(self) -> None:
        wait_s = self._cluster.settings.wait_s or self._cluster.WAIT_S
        served_at = time.monotonic()
        while True:
            await self._cluster.tend(self._demand)
            threads = await self._threads()
            if threads or not self._demand:
                served_at = time.monotonic()
            elif time.monotonic() - served_at > wait_s:
                why = await self._cluster.why_no_workers()
                raise ClusterError(f"no worker came within {wait_s:g} s (the setting cluster.wait_s). {why}")
            self._capacity = self._cluster.capacity(threads)
            await self._make_room()
            await asyncio.sleep(0.25 if threads >= self._cluster.slots else 0.03)

    async def _threads(self) -> int:
        """Of the workers that take jobs; one that is retiring does not."""
        with suppress(OSError):
            if self._client.status == "running":
                return sum((await self._client.scheduler.ncores_running()).values())
        raise _scheduler_lost()

    async def _make_room(self) -> None:
        async with self._room:
            self._room.notify(max(0, self._capacity - self._running))

    async def _result(self, call: bytes) -> Any:
        job: Any = asyncio.current_task()
        self._jobs.add(job)
        self._demand += 1
        try:
            # A worker can die of many things. Only a job that also kills a process of its own is to blame.
            for lost in range(_MOST_LOST_WORKERS):
                if (outcome := await self._attempt(call, apart=lost > 0)) is not None:
                    return outcome
                _log.info("a worker was lost; its job runs again")
            return Crashed(f"{_MOST_LOST_WORKERS} workers were lost while running it; they may lack memory or time")
        finally:
            self._demand -= 1
            self._jobs.discard(job)

    async def _attempt(self, call: bytes, *, apart: bool) -> bytes | None:
        """The packed outcome, or None if the worker was lost."""
        async with self._room:
            await self._room.wait_for(lambda: self._running < self._capacity)
            self._running += 1
        from distributed import KilledWorker

        future = self._client.submit(perform, __version__, call, apart, key=f"cryproc-{uuid.uuid4().hex}")
        try:
            return await future
        except KilledWorker:
            return None
        except (CancelledError, OSError) as error:
            raise _scheduler_lost() from error
        finally:
            future.release()
            self._running -= 1
            await self._make_room()


def result_of(future: Future[Any]) -> Any:
    """The job's result or `Crashed`, from a finished future of `Session.submit`; raises what the job raised."""
    outcome = future.result()
    return outcome if isinstance(outcome, Crashed) else unpack(outcome)


def _scheduler_lost() -> ClusterError:
    return ClusterError("the connection to the Dask scheduler was lost; the same command continues the run")
