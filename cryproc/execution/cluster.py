"""What a session needs from a kind of cluster."""

import logging
import shutil
import tempfile
from abc import ABC, abstractmethod
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from cryproc.settings.cluster import ClusterSettings

if TYPE_CHECKING:
    from distributed import Client


class Cluster(ABC):
    """Making one starts and imports nothing. Its methods run on the session's event loop."""

    WAIT_S: ClassVar[float] = 120
    """The default for the longest wait without any worker."""

    def __init__(self, slots: int, settings: ClusterSettings) -> None:
        self.slots = slots
        self.settings = settings

    @abstractmethod
    async def start(self, stack: AsyncExitStack) -> "Client":
        """Start or reach the scheduler, leaving on `stack` whatever undoes that."""

    @abstractmethod
    async def tend(self, demand: int) -> None:
        """Look after the workers; called several times a second with the number of jobs that run or wait."""

    @abstractmethod
    async def why_no_workers(self) -> str:
        """What the user should know or check when no worker came."""

    def capacity(self, threads: int) -> int:
        """How many jobs to hand to a scheduler whose workers have `threads` in all.

        One each: a job then goes to whichever worker is free first, and never waits behind a long one.
        """
        return min(threads, self.slots)


async def connect(stack: AsyncExitStack, address: str, **options: Any) -> "Client":
    """A client that the user's own Dask code does not pick up as its default."""
    from distributed import Client

    client = Client(address, asynchronous=True, set_as_default=False, direct_to_workers=False, **options)
    stack.push_async_callback(client.close)
    return await client


def silence_dask(stack: AsyncExitStack) -> None:
    """Until `stack` closes. Dask logs every connection, and tracebacks for events that the session handles."""
    import distributed  # It sets the levels when it is first imported.

    for module in ("", ".client", ".gc"):
        logger = logging.getLogger(distributed.__name__ + module)
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)


def private_folder(stack: AsyncExitStack, parent: Path | None = None) -> Path:
    """A new folder that only its owner can enter, removed with `stack`."""
    folder = Path(tempfile.mkdtemp(prefix="cryproc-", dir=parent))
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder


def log_tail(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-8:])
