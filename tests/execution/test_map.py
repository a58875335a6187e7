import itertools
import operator
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from cryproc.errors import ClusterError, InputProblems, UsageError
from cryproc.execution import session
from cryproc.execution.executor import Crashed, Executor
from cryproc.settings.cluster import ClusterSettings
from tests.support.jobs import crash_on_negative, hold, holders
from tests.support.services import wait_for

SETTINGS = ClusterSettings()


@pytest.fixture(scope="module")
def executor():
    with Executor(workers=2, settings=SETTINGS) as executor:
        yield executor


def test_threads_map_at_once_and_each_gets_its_own_results(executor):
    def stage(offset):
        return dict(executor.map(crash_on_negative, range(offset, offset + 10)))

    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(stage, range(0, 80, 10)))
    assert results == [{n: 2 * n for n in range(offset, offset + 10)} for offset in range(0, 80, 10)]


def test_jobs_are_drawn_only_as_they_are_needed(executor):
    jobs = itertools.count()
    results = executor.map(abs, jobs)
    next(results)
    results.close()
    assert next(jobs) <= 2 * executor.slots


def test_a_new_map_waits_for_the_jobs_that_a_failed_one_left_running(executor, tmp_path):
    with pytest.raises(ValueError, match="invalid literal"):
        list(executor.map(operator.call, [partial(hold, tmp_path), partial(int, "x")]))
    threading.Timer(1, (tmp_path / "go").touch).start()
    assert list(executor.map(os.path.exists, [tmp_path / "go"])) == [(tmp_path / "go", True)]


def test_a_job_that_looks_like_a_dask_task_arrives_as_it_is(executor):
    assert [result for _, result in executor.map(len, [(abs, -1, {"a": (abs, -2)})])] == [3]


def test_a_slow_job_holds_up_no_other(executor, tmp_path):
    results = executor.map(lambda job: job if isinstance(job, int) else hold(job), [tmp_path, *range(12)])
    assert sorted(job for job, _ in itertools.islice(results, 12)) == list(range(12))
    (tmp_path / "go").touch()
    assert [job for job, _ in results] == [tmp_path]


@pytest.mark.parametrize("error", [InputProblems(["a", "b"]), OSError(28, "full"), SystemExit(4)])
def test_an_exception_keeps_its_type_and_text(executor, error):
    def fail(_):
        raise error

    with pytest.raises(type(error)) as raised:
        list(executor.map(fail, [1]))
    assert str(raised.value) == str(error)


def test_an_exception_that_cannot_travel_is_still_reported(executor):
    def fail(_):
        raise ValueError("the real cause", (n for n in ()))

    with pytest.raises(RuntimeError, match="the real cause"):
        list(executor.map(fail, [1]))


def test_only_the_jobs_that_crash_are_blamed(executor):
    results = dict(executor.map(crash_on_negative, [1, -1, 2, -2, *range(3, 12)]))
    crashed = {job: result.reason for job, result in results.items() if isinstance(result, Crashed)}
    assert crashed.keys() == {-1, -2}
    assert "Segmentation fault" in crashed[-1]
    assert all(results[job] == 2 * job for job in range(1, 12))


def test_a_job_that_exits_as_if_all_were_well_has_crashed(executor):
    assert dict(executor.map(os._exit, [0])) == {0: Crashed("its process exited with status 0")}


def test_a_job_that_kills_its_worker_from_apart_too_does_not_hang(executor, monkeypatch):
    def kill_worker(_):
        import psutil

        process = psutil.Process()
        (process if "cryproc.execution.worker" in process.cmdline() else process.parent()).kill()
        signal.pause()

    monkeypatch.setattr(session, "_MOST_LOST_WORKERS", 2)
    assert "2 workers were lost" in dict(executor.map(kill_worker, [1]))[1].reason


def test_the_job_of_a_killed_worker_runs_again(executor, tmp_path):
    with ThreadPoolExecutor() as threads:
        results = threads.submit(lambda: dict(executor.map(hold, [tmp_path])))
        (first,) = wait_for(lambda: holders(tmp_path), "the job")
        os.kill(first, signal.SIGKILL)
        (second,) = wait_for(lambda: holders(tmp_path) - {first}, "the second attempt")
        (tmp_path / "go").touch()
        assert results.result() == {tmp_path: second}


def test_a_worker_of_another_version_runs_nothing(executor, monkeypatch, tmp_path):
    monkeypatch.setattr(session, "__version__", "0.0.1")
    with pytest.raises(ClusterError, match=r"and the driver 0\.0\.1"):
        list(executor.map(os.mkdir, [tmp_path / "ran"]))
    assert not (tmp_path / "ran").exists()


def test_light_work_uses_a_cluster_that_is_already_there(executor):
    list(executor.map(abs, [1]))
    assert dict(executor.map(lambda _: os.getpid(), [1], light=True)) != {1: os.getpid()}


def test_no_work_after_the_end():
    with Executor(workers=1, settings=SETTINGS) as executor:
        pass
    with pytest.raises(ClusterError, match="stopped"):
        list(executor.map(abs, [1]))


@pytest.mark.parametrize(
    "cluster", ["", "Slurm", "host:8786", "http://host:1", "tcp://host", "tcp://host:x", "tcp://me:hunter2@host:1"]
)
def test_an_unknown_cluster_is_refused_without_repeating_it(cluster):
    with pytest.raises(UsageError, match="must be local, slurm") as raised:
        Executor(cluster, settings=SETTINGS)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(("cluster", "workers"), [("local", -1), ("local", 10**6), ("tcp://127.0.0.1:1", 0)])
def test_an_impossible_number_of_workers_is_refused(cluster, workers):
    with pytest.raises(UsageError, match="workers"):
        Executor(cluster, workers=workers, settings=SETTINGS)


SCRIPT = """
import os, sys, numpy, threadpoolctl
from cryproc.execution.executor import Executor
from cryproc.settings.cluster import ClusterSettings

def look(driver):
    import numpy
    return os.getpid() == driver, {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

before = look(0)
with Executor(workers=1, settings=ClusterSettings()) as executor:
    print(list(executor.map(abs, [])), next(executor.map(look, [os.getpid()], light=True))[1])
    print("dask" in sys.modules, look(0) == before)
    print(next(executor.map(look, [os.getpid()]))[1])
"""


@pytest.mark.parametrize("notebook", [False, True])
def test_a_script_without_a_main_guard_runs_once_quietly_on_one_thread(tmp_path, notebook):
    """A notebook differs in running its cells inside an event loop."""
    cell = f"import asyncio\nasync def cell(): exec({SCRIPT!r}, globals())\nasyncio.run(cell())"
    (tmp_path / "study.py").write_text(cell if notebook else SCRIPT)
    (tmp_path / "tmp").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    environment["TMPDIR"] = str(tmp_path / "tmp")
    done = subprocess.run([sys.executable, tmp_path / "study.py"], capture_output=True, text=True, env=environment)
    assert (done.stderr, done.stdout.splitlines()) == ("", ["[] (True, {1})", "False True", "(False, {1})"])
    assert not list((tmp_path / "tmp").iterdir())
