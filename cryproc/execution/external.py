"""A scheduler that the user runs. cryproc starts and stops nothing on it."""

import importlib.metadata
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cryproc.errors import ClusterError, UsageError
from cryproc.execution.cluster import Cluster, connect, silence_dask
from cryproc.settings.cluster import ClusterSettings

if TYPE_CHECKING:
    from distributed import Client

_ASSUMED_SLOTS = 16
_CONNECT_S = 30


class ExternalCluster(Cluster):
    def __init__(self, address: str, workers: int | None, settings: ClusterSettings) -> None:
        super().__init__(workers or _ASSUMED_SLOTS, settings)
        self._address = _checked(address)
        self._limited = workers is not None

    async def start(self, stack: AsyncExitStack) -> "Client":
        from distributed import Security

        silence_dask(stack)
        try:
            security = Security()
            files = security.get_tls_config_for_role("client")
            if self._address.startswith("tls://") and not (files["ca_file"] and files["cert"]):
                raise UsageError(
                    "a tls:// scheduler needs a client certificate; name its files in the variables "
                    "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ...__TLS__CLIENT__CERT and ...__TLS__CLIENT__KEY"
                )
            timeout_s = min(_CONNECT_S, self.settings.wait_s or _CONNECT_S)
            client = await connect(stack, self._address, security=security, timeout=timeout_s)
        except (OSError, RuntimeError) as error:
            raise ClusterError(
                f"cannot connect to the Dask scheduler at {self._address}: {error.__cause__ or error}"
            ) from error
        try:  # Each job checks the version. That code must be there to run, and the scheduler unpickles it too.
            await client.run_on_scheduler(importlib.metadata.version, "cryproc")
            await client.run(importlib.metadata.version, "cryproc")
        except importlib.metadata.PackageNotFoundError:
            raise ClusterError(f"install cryproc on the scheduler at {self._address} and on all its workers") from None
        return client

    async def tend(self, demand: int) -> None:
        """The user's cluster looks after itself."""

    async def why_no_workers(self) -> str:
        return f"Start some with `dask worker {self._address} --nthreads 1 --nworkers N`."

    def capacity(self, threads: int) -> int:
        """More than it can run, as an adaptive cluster only grows when it sees work waiting."""
        return self.slots if self._limited else max(2 * threads, self.slots)


def _checked(address: str) -> str:
    """The message does not repeat the address, which may hold a key."""
    try:
        parts = urlsplit(address)
        plain = address.rstrip("/") == f"{parts.scheme}://{parts.netloc}" and "@" not in address
        if plain and parts.scheme in ("tcp", "tls") and parts.hostname and parts.port:
            return address.rstrip("/")
    except ValueError:
        pass
    raise UsageError("the cluster must be local, slurm, kubernetes, tcp://HOST:PORT or tls://HOST:PORT")
