"""Worker processes on this machine, behind a scheduler on loopback."""

import importlib
import subprocess
import sys
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from cryproc.errors import ClusterError
from cryproc.execution.call import python_environment
from cryproc.execution.certificate import FILE_NAME, write_certificate
from cryproc.execution.cluster import Cluster, connect, log_tail, private_folder, silence_dask

if TYPE_CHECKING:
    from distributed import Client


class LocalCluster(Cluster):
    worker_modules: tuple[str, ...] = ()
    driver_modules: tuple[str, ...] = ()

    async def start(self, stack: AsyncExitStack) -> "Client":
        folder = private_folder(stack)
        self._log = folder / "workers.log"
        command = [sys.executable, "-P", "-m", "cryproc.execution.worker", "-", "--processes", str(self.slots)]
        command += [f"--preload={module}" for module in self.worker_modules]
        with self._log.open("wb") as log:  # First of all, so that both sides import Dask at the same time.
            self._workers = subprocess.Popen(
                [*command, "--certificate", str(folder / FILE_NAME)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                env=python_environment() | {"DASK_TEMPORARY_DIRECTORY": str(folder)},
                process_group=0,  # Ctrl-C is for the driver, which then stops them in good order.
            )
        stack.callback(self._stop_workers)
        silence_dask(stack)
        from cryproc.execution.nodes import make_scheduler

        scheduler = await stack.enter_async_context(make_scheduler("127.0.0.1", write_certificate(folder)))
        stack.callback(self._stop_workers)  # Before the scheduler closes, or it would wait for them.
        if self._workers.stdin:
            with suppress(BrokenPipeError):  # `tend` says why.
                self._workers.stdin.write(f"{scheduler.address}\n".encode())
        for module in self.driver_modules:
            importlib.import_module(module)
        return await connect(stack, scheduler.address, security=scheduler.security)

    async def tend(self, demand: int) -> None:
        if self._workers.poll() is not None:
            raise ClusterError(f"the local workers ended. {await self.why_no_workers()}")

    async def why_no_workers(self) -> str:
        return f"`--workers 0` runs without them. Their last output:\n{log_tail(self._log)}"

    def _stop_workers(self) -> None:
        with self._workers:
            self._workers.terminate()
