"""Against Dask's own `dask scheduler` and `dask worker`."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import dask
import pytest

from cryproc.errors import ClusterError, UsageError
from cryproc.execution.certificate import write_certificate
from cryproc.execution.executor import Executor
from cryproc.settings.cluster import ClusterSettings
from tests.support.jobs import crash_on_negative, hold, holders
from tests.support.services import ROOT, Service, free_port, wait_for

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def scheduler(folder, port, *options):
    def ready():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    return Service([*DASK, "scheduler", "--port", port, *LOOPBACK, *options], folder / "scheduler.log", ready=ready)


def run(address, function, jobs, **settings):
    with Executor(address, settings=ClusterSettings(**settings)) as executor:
        return dict(executor.map(function, jobs))


def test_a_scheduler_without_workers_then_with_one_then_lost(tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    command = [*DASK, "worker", address, "--nthreads", "2", "--no-nanny", *LOOPBACK]
    with scheduler(tmp_path, port) as server:
        with pytest.raises(ClusterError, match=r"no worker came within 3 s.*dask worker tcp://"):
            run(address, abs, [1], wait_s=3)
        with Service(command, tmp_path / "worker.log", env={"PYTHONPATH": str(ROOT)}), ThreadPoolExecutor() as threads:
            assert run(address, crash_on_negative, range(50)) == {n: 2 * n for n in range(50)}
            stuck = threads.submit(run, address, hold, [tmp_path])
            wait_for(lambda: holders(tmp_path), "the job")
            server.process.kill()
            try:
                with pytest.raises(ClusterError, match="connection to the Dask scheduler was lost"):
                    stuck.result(120)
            finally:
                (tmp_path / "go").touch()


def test_a_tls_scheduler_is_reached_with_the_certificate_in_the_dask_configuration(tmp_path):
    port, pem = free_port(), str(write_certificate(tmp_path))
    address = f"tls://127.0.0.1:{port}"
    worker = [sys.executable, "-m", "cryproc.execution.worker", address, "--certificate", pem]
    with (
        scheduler(tmp_path, port, "--protocol", "tls", "--tls-ca-file", pem, "--tls-cert", pem),
        Service(worker, tmp_path / "worker.log"),
    ):
        with pytest.raises(UsageError, match="needs a client certificate"):
            run(address, abs, [-1])
        with dask.config.set({"distributed.comm.tls.ca-file": pem, "distributed.comm.tls.client.cert": pem}):
            assert run(address, abs, [-1]) == {-1: 1}


def test_nothing_at_the_address():
    with pytest.raises(ClusterError, match="cannot connect to the Dask scheduler"):
        run(f"tcp://127.0.0.1:{free_port()}", abs, [1], wait_s=1)
