import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tomli_w

from cryproc.errors import ClusterError
from cryproc.execution.executor import Executor
from cryproc.io.location import Location
from cryproc.settings.cluster import ClusterSettings
from cryproc.settings.s3 import S3Settings
from tests.platforms import ABOUT_THE_INPUT
from tests.support.cohorts import QUICK, differences
from tests.support.jobs import endless_driver, hold, holders
from tests.support.services import ROOT, S3_SECRET, Minio, output, wait_for
from tests.support.slurm import queue

pytestmark = pytest.mark.usefixtures("slurm")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "shared folder 100%"


def settings(folder, *, wait_s=None, idle_s=60, **slurm):
    slurm = {"cores": 1, "folder": str(folder)} | slurm
    return ClusterSettings(interface="lo", wait_s=wait_s, idle_s=idle_s, slurm=slurm)


def assert_nothing_left(folder):
    assert not queue("--states=PENDING,RUNNING")
    wait_for(lambda: not queue(), "cancelled jobs to leave the queue", timeout_s=60)
    assert not list(folder.iterdir())


def test_jobs_follow_the_settings_and_the_demand(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    for name, value in {"PARTITION": "closed", "ACCOUNT": "other", "MEM_PER_NODE": "1G"}.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)  # As in many a login script.
    chosen = settings(folder, idle_s=0.5, cores=2, memory_gb=3, partition="debug", account="ward", walltime="00:30:00")
    with ThreadPoolExecutor() as threads, Executor("slurm", workers=4, settings=chosen) as executor:
        busy = threads.submit(lambda: list(executor.map(hold, [tmp_path] * 3)))
        wait_for(lambda: len(holders(tmp_path)) == 3, "three busy workers")
        assert output("squeue", "-h", "-o", "%P %a %C %m %l").splitlines() == ["debug ward 2 3G 30:00"] * 2
        script = output("scontrol", "write", "batch_script", queue()[0], "-")
        assert "cryproc.execution.worker tls://" in script
        assert "hunter2" not in script and "PRIVATE" not in script
        (tmp_path / "go").touch()
        busy.result()

        wait_for(lambda: not queue(), "idle jobs to be given back")
        assert dict(executor.map(os.getenv, ["AWS_SECRET_ACCESS_KEY"])) == {"AWS_SECRET_ACCESS_KEY": "hunter2"}
    assert_nothing_left(folder)


def test_a_worker_finishes_its_job_and_is_replaced_before_the_walltime(folder):
    def job(_):
        time.sleep(2)
        return os.environ["SLURM_JOB_ID"]

    with Executor("slurm", workers=1, settings=settings(folder, walltime="00:01:00")) as executor:
        results = (job_id for _, job_id in executor.map(job, range(100)))
        first = next(results)
        assert next(job_id for job_id in results if job_id != first)
        assert "JobState=COMPLETED" in output("scontrol", "show", "job", first)
    assert_nothing_left(folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_driver_empties_the_queue(folder, tmp_path, number):
    with endless_driver("slurm", settings(folder), tmp_path) as driver:
        wait_for(lambda: len(holders(tmp_path)) == 2, "both workers")
        os.killpg(driver.pid, number)
        driver.wait(60)
    assert_nothing_left(folder)


def test_the_jobs_of_a_killed_driver_end_by_themselves(folder, tmp_path):
    with endless_driver("slurm", settings(folder), tmp_path):
        wait_for(lambda: len(holders(tmp_path)) == 2, "both workers")
    wait_for(lambda: not queue(), "the jobs to end")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"partition": "closed", "wait_s": 4}, r"(?s)no worker came within 4 s.*PENDING \(PartitionDown\)"),
        ({"partition": "missing"}, "sbatch failed.*invalid partition"),
        ({"apptainer_image": "missing.sif"}, r"(?s)keep ending before they connect.*last output.*(apptainer|\.sif)"),
    ],
)
def test_a_cluster_that_delivers_no_workers_says_why(folder, changes, message):
    with (
        Executor("slurm", workers=3, settings=settings(folder, **changes)) as executor,
        pytest.raises(ClusterError, match=message),
    ):
        list(executor.map(abs, range(3)))
    assert_nothing_left(folder)


def test_a_run_whose_workers_are_cancelled_equals_a_local_run(study, s3, folder, tmp_path, monkeypatch):
    """Through the sbatch script, with the recordings on one S3 service and the store on another."""
    with Minio(tmp_path, key="wardkey", secret="wardsecret456") as ward:
        with monkeypatch.context() as patch:
            for name, value in ward.environment.items():
                patch.setenv(name, value)
            recordings = ward.make_bucket("ward")
            source = Location.parse(recordings, S3Settings(endpoint_url=ward.url))
            source.fs.put(f"{study.cohort}/", source.path, recursive=True)
        tables = QUICK | {
            "input": {"endpoint_url": ward.url, "key_variables": "WARD"},
            "cluster": settings(folder).model_dump(exclude_none=True),
        }
        (tmp_path / "slurm.toml").write_text(tomli_w.dumps(tables))
        environment = {"WARD_ACCESS_KEY_ID": ward.key, "WARD_SECRET_ACCESS_KEY": ward.secret}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        run = [recordings, "--out", s3, "--method", "hmm", "--workers", 2, "--config", tmp_path / "slurm.toml"]
        script = ROOT / "infra" / "slurm" / "driver.sbatch"
        driver = output("sbatch", "--parsable", f"--chdir={tmp_path}", script, *run, env=environment).strip()

        wait_for(lambda: any((Location.parse(s3) / "features").walk()) or driver not in queue(), "the first results")
        workers = set(queue("--states=RUNNING")) - {driver}
        log = tmp_path / f"cryproc-{driver}.log"
        assert workers, log.read_text()
        output("scancel", *workers)
        wait_for(lambda: driver not in queue(), "the run", timeout_s=300)

    assert "ExitCode=0:0" in output("scontrol", "show", "job", driver), log.read_text()
    assert differences(study.store, s3, without=ABOUT_THE_INPUT) == []
    assert_nothing_left(folder)
    written = b"".join(
        [log.read_bytes(), *(Location.parse(f"{s3}/{e.name}").read() for e in Location.parse(s3).walk())]
    )
    assert ward.secret.encode() not in written and S3_SECRET.encode() not in written
