"""Interrupt real runs at random moments, and compare the resumed store with a clean one."""

import contextlib
import csv
import io
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil

import cryproc
from cryproc.io.location import Location
from tests.support.cohorts import QUICK_TOML, command, differences, run_command, write_cohort, write_recording


class Trial:
    """A cohort with labelled, unlabelled and long recordings, and the store of one clean run on it."""

    def __init__(self, folder, *, long_s=0):
        self.cohort, self.clean, config = (
            write_cohort(Path(folder, "in")),
            Path(folder, "clean"),
            Path(folder, "c.toml"),
        )
        if long_s:
            write_recording(self.cohort / "south/long.wav", 5, duration_s=long_s, cry_share=0.1)
        config.write_text(QUICK_TOML)
        self.options = ("--method", "hmm", "--config", config)
        self.resume(self.clean, workers=0)
        self.files = count_files(self.clean)
        self.blows = Counter()

    def resume(self, store, workers=0):
        done = run_command("run", self.cohort, "--out", store, "--workers", workers, *self.options)
        assert done.returncode == 0, done.stdout + done.stderr

    def interrupt(self, store, victim, files, minio=None):
        """Once the store holds so many files, SIGKILL the `driver`, a `worker` or `all`, or stop `minio`.

        Only blows that land on a live run are counted.
        """
        workers = 0 if victim == "alone" else 2
        arguments = command("run", self.cohort, "--out", store, "--workers", workers, *self.options)
        with psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
            while run.poll() is None and not (count_files(store) >= files and self._targets(run, victim)):
                time.sleep(0.02)
            family, targets = [], []
            with contextlib.suppress(psutil.NoSuchProcess):
                family, targets = run.children(recursive=True), self._targets(run, victim)
            if run.poll() is None:
                self.blows[victim] += 1
                if victim == "minio":
                    minio.process.kill()
                    minio.process.wait()
                for target in [] if victim == "minio" else targets:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        target.kill()
            said = run.communicate(timeout=900)[0]
        psutil.wait_procs(family, timeout=60)
        if minio:
            minio.start()
        expected = {"worker": {0}, "minio": {0, 1}}.get(victim, {0, -signal.SIGKILL})
        assert run.returncode in expected and "Traceback" not in said, f"{victim}: {run.returncode}\n{said}"
        self.check_tables(store)

    @staticmethod
    def _targets(run, victim):
        with contextlib.suppress(psutil.NoSuchProcess):
            if victim == "worker":
                return [worker for supervisor in run.children() for worker in supervisor.children()][:1]
            return [run, *(run.children(recursive=True) if victim == "all" else ())]
        return []

    def check_tables(self, store):
        """Whatever tables an interrupted run left are whole."""
        whole = cryproc.open_store(self.clean)
        for entry in (Location.parse(store) / "tables").walk():
            name, extension = os.path.splitext(entry.name)  # noqa: PTH122 - an S3 key is no path
            if extension == ".csv":
                text = (Location.parse(store) / f"tables/{entry.name}").read().decode()
                assert len(list(csv.DictReader(io.StringIO(text)))) == len(whole.table(name))
            else:
                assert cryproc.open_store(store).table(name).equals(whole.table(name))

    def finish(self, store):
        self.resume(store)
        assert differences(store, self.clean) == []


def count_files(store):
    return sum(1 for _ in Location.parse(store).walk())
