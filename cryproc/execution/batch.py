"""Clusters whose workers are rented from a queue, in allocations: SLURM jobs or Kubernetes Jobs.

Dask's own adaptive scaling is not used. It never replaces an allocation that ends before its workers connect, and it
takes a worker that is being restarted for the loss of its whole allocation.
"""

import asyncio
import ipaddress
import logging
import math
import socket
import time
import uuid
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cryproc.errors import ClusterError, UsageError
from cryproc.execution.certificate import write_certificate
from cryproc.execution.cluster import Cluster, connect, silence_dask
from cryproc.settings.cluster import ClusterSettings

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

_DEFAULT_SLOTS = 16
_GB_PER_CORE = 2
_POLL_S = 3
_AFTER_REFUSAL_S = 60
_MOST_SUBMITTED_AT_ONCE = 20
_MOST_FAILED_STARTS = 3
_log = logging.getLogger(__name__)


class BatchCluster(Cluster):
    """Keeps as many allocations as the waiting jobs need, up to `slots` workers.

    The abstract methods talk to the queue. They may block, and run one at a time in a thread of their own.
    """

    def __init__(self, workers: int | None, settings: ClusterSettings, *, cores: int, memory_gb: float | None) -> None:
        most = workers or max(_DEFAULT_SLOTS, cores)
        self.cores = math.ceil(most / math.ceil(most / cores))  # 6 workers at 4 cores each: 3 + 3, not 4 + 4.
        self.memory_bytes = round((memory_gb or _GB_PER_CORE * self.cores) * 2**30)
        super().__init__(most, settings)
        self.name = f"cryproc-{uuid.uuid4().hex[:10]}"
        self._joined: dict[str, bool] = {}
        """The allocations that have not ended, and whether any of their workers has connected."""
        self._failed_starts = 0
        self._accepted = False
        self._refusal: ClusterError | None = None
        self._polled_at = self._refused_until = -math.inf
        self._needed_at = time.monotonic()

    @abstractmethod
    def make_folder(self, stack: AsyncExitStack) -> Path:
        """A private folder for the certificate."""

    @abstractmethod
    def prepare(self, address: str, certificate: Path) -> None:
        """Check that allocations can be had, before the first is submitted."""

    @abstractmethod
    def submit(self) -> str:
        """Ask for an allocation. Its workers' names start with the name that is returned, and a slash."""

    @abstractmethod
    def alive(self) -> set[str]:
        """The names of the allocations that wait or run."""

    @abstractmethod
    def release(self, name: str) -> None:
        """Give one allocation back."""

    @abstractmethod
    def release_all(self) -> None:
        """Remove everything of this run from the queue, however far `prepare` or `submit` got."""

    @abstractmethod
    def explain(self) -> str:
        """What the queue knows about allocations that deliver no workers."""

    async def start(self, stack: AsyncExitStack) -> "Client":
        silence_dask(stack)
        from cryproc.execution.nodes import make_scheduler

        self._thread = stack.enter_context(ThreadPoolExecutor(1))
        certificate = write_certificate(self.make_folder(stack))
        scheduler = make_scheduler(_own_address(self.settings.interface), certificate)
        self._scheduler = await stack.enter_async_context(scheduler)
        stack.push_async_callback(self._ask, self.release_all)
        await self._ask(self.prepare, scheduler.address, certificate)
        _log.info("asking for up to %d workers as %s", self.slots, self.name)
        return await connect(stack, scheduler.address, security=scheduler.security)

    async def tend(self, demand: int) -> None:
        busy: dict[str, bool] = {}
        for worker in self._scheduler.workers.values():
            name = worker.name.partition("/")[0]
            busy[name] = busy.get(name, False) or bool(worker.processing)
        for name in busy.keys() & self._joined.keys():
            self._joined[name], self._failed_starts = True, 0
        now = time.monotonic()
        if now - self._polled_at >= _POLL_S:
            self._polled_at = now
            await self._forget_ended()
        spare = len(self._joined) - math.ceil(min(demand, self.slots) / self.cores)
        if spare <= 0:
            self._needed_at = now
            await self._grow(min(-spare, _MOST_SUBMITTED_AT_ONCE))
        elif now - self._needed_at > self.settings.idle_s:
            waiting_first = sorted((name for name in self._joined if not busy.get(name)), key=self._joined.__getitem__)
            await self._shrink(waiting_first[:spare])

    async def why_no_workers(self) -> str:
        if self._refusal and not self._joined:
            return str(self._refusal)
        why = await self._ask(self.explain)
        return f"{why}\nWorkers must reach {self._scheduler.address}; the setting cluster.interface changes that."

    async def _grow(self, count: int) -> None:
        """A queue that has accepted one allocation has a quota or is busy if it refuses the next."""
        if time.monotonic() < self._refused_until:
            return
        for _ in range(count):
            try:
                name = await self._ask(self.submit)
            except ClusterError as error:
                if not self._accepted:
                    raise
                _log.log(logging.INFO if self._refusal else logging.WARNING, "fewer workers for now: %s", error)
                self._refusal, self._refused_until = error, time.monotonic() + _AFTER_REFUSAL_S
                return
            self._joined[name], self._accepted, self._refusal = False, True, None

    async def _shrink(self, names: list[str]) -> None:
        for name in names:
            try:
                await self._ask(self.release, name)
            except ClusterError as error:
                _log.info("the queue did not take %s back: %s", name, error)
                self._needed_at = time.monotonic()
                return
            del self._joined[name]

    async def _forget_ended(self) -> None:
        if not self._joined:
            return
        try:
            alive = await self._ask(self.alive)
        except ClusterError as error:  # A busy controller often fails to answer; the workers do not need it.
            _log.info("the queue did not answer: %s", error)
            return
        for name in self._joined.keys() - alive:
            self._failed_starts += not self._joined.pop(name)
        if self._failed_starts >= _MOST_FAILED_STARTS and not any(self._joined.values()):
            raise ClusterError(f"workers keep ending before they connect. {await self.why_no_workers()}")

    async def _ask(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)


def _own_address(interface: str | None) -> str:
    """The host name's address comes first: a login node's default route usually leads away from the cluster."""
    from distributed.utils import get_ip, get_ip_interface

    if interface is not None:
        try:
            return get_ip_interface(interface)
        except ValueError as error:
            raise UsageError(f"cluster.interface: {error}") from None
    with suppress(OSError):
        if not ipaddress.ip_address(address := socket.gethostbyname(socket.gethostname())).is_loopback:
            return address
    return get_ip()
