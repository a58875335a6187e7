"""A queue whose controller is too busy to answer now and then. Stand-ins for SLURM's commands play it."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from cryproc.errors import ClusterError
from cryproc.execution import batch
from cryproc.execution.slurm import SlurmCluster
from cryproc.settings.cluster import ClusterSettings

BUSY = "echo 'Socket timed out on send/recv operation' >&2; exit 1"


@pytest.fixture
def queue(tmp_path, monkeypatch):
    def answer(**scripts):
        for command, script in scripts.items():
            (tmp_path / command).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / command).chmod(0o755)

    def tend(demand):
        asyncio.run(cluster.tend(demand))
        return set(cluster._joined)

    answer(sbatch="echo 1", squeue="echo 1 RUNNING", scancel="true")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(batch, "_POLL_S", 0)
    monkeypatch.setattr(batch, "_AFTER_REFUSAL_S", 0)
    cluster = SlurmCluster(1, ClusterSettings(idle_s=0))
    with ThreadPoolExecutor(1) as cluster._thread:
        cluster._scheduler = SimpleNamespace(workers={}, address="tls://driver:1")
        cluster._folder, cluster._script = tmp_path, ""
        yield SimpleNamespace(answer=answer, tend=tend, why=lambda: asyncio.run(cluster.why_no_workers()))


def test_a_refused_first_job_ends_the_run(queue):
    queue.answer(sbatch=BUSY)
    with pytest.raises(ClusterError, match="sbatch failed"):
        queue.tend(1)


def test_a_later_job_is_asked_for_again(queue):
    assert queue.tend(1) == {"1"}
    queue.answer(squeue="true", sbatch=BUSY)
    assert queue.tend(1) == set()
    assert "Socket timed out" in queue.why()
    queue.answer(sbatch="echo 2")
    assert queue.tend(1) == {"2"}


def test_a_spare_job_that_cannot_be_cancelled_does_not_end_the_run(queue):
    queue.tend(1)
    queue.answer(scancel=BUSY)
    assert queue.tend(0) == {"1"}
    queue.answer(scancel="true")
    assert queue.tend(0) == set()


def test_a_job_that_lingers_on_a_failed_node_is_replaced(queue):
    queue.tend(1)
    queue.answer(squeue="echo 1 COMPLETING", sbatch="echo 2")
    assert queue.tend(1) == {"2"}
