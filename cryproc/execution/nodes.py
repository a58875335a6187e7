"""Dask's scheduler and worker with one port each, which demands the run's certificate."""

from pathlib import Path
from typing import Any

import dask
import distributed
from distributed.utils import get_ip

from cryproc.execution.certificate import security

_NO_PAGES: dict[str, Any] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
_NO_PROFILING = {
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.diagnostics.nvml": False,
    "distributed.worker.profile.enabled": False,
}


class _WithoutHttp:
    """Even with the dashboard off, Dask serves logs and task names over HTTP to anyone who asks."""

    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


class Scheduler(_WithoutHttp, distributed.Scheduler):
    pass


class Worker(_WithoutHttp, distributed.Worker):
    pass


def make_scheduler(host: str, certificate: Path) -> Scheduler:
    """A scheduler on a free port. It reports a lost worker's job at once; the session decides what follows."""
    with dask.config.set(_NO_PAGES | _NO_PROFILING):
        return Scheduler(
            host=host,
            port=0,
            protocol="tls",
            security=security(certificate),
            dashboard=False,
            allowed_failures=0,
            local_directory=str(certificate.parent),
        )


def make_worker(address: str, certificate: Path, *, name: str, connect_s: float) -> Worker:
    """A worker with one thread, listening only where the scheduler is. It configures Dask for the whole process."""
    dask.config.set(_NO_PAGES | _NO_PROFILING)
    return Worker(
        address,
        host=get_ip(distributed.comm.get_address_host(address)),
        security=security(certificate),
        name=name,
        nthreads=1,
        memory_limit=0,  # It holds no data to spill, and a worker paused for its memory would never resume.
        death_timeout=connect_s,
    )
