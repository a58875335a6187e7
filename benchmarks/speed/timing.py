"""Clocks and memory gauges."""

import contextlib
import itertools
import json
import os
import select
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from cryproc.io.location import Location
from tests.support.cohorts import command

Results = Iterator[tuple[str, str]]
DETECT = ("--no-adapt", "--no-measures")


def cpu_s(action: Callable[[], object]) -> float:
    began = time.process_time()
    action()
    return time.process_time() - began


def wall_s(action: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


@dataclass(frozen=True)
class Timed:
    """One command from the shell, start-up included."""

    wall_s: float
    driver_cpu_s: float
    driver_mb: float
    worker_mb: float

    def __str__(self) -> str:
        workers = f", largest worker {self.worker_mb:.0f} MB" if self.worker_mb else ""
        return f"{self.wall_s:.1f} s; driver {self.driver_cpu_s:.1f} CPU s and {self.driver_mb:.0f} MB{workers}"


def shell(*arguments: object, env: dict[str, str] | None = None) -> Timed:
    return watch(command(*arguments), env)


def watch(words: Sequence[object], env: dict[str, str] | None = None) -> Timed:
    """Run a program, watching the peak resident memory of its processes (Linux only)."""
    began, peaks, used_s, children = time.perf_counter(), {}, 0.0, []
    quiet, words = subprocess.DEVNULL, [str(word) for word in words]
    with psutil.Popen(words, stdout=quiet, stderr=quiet, env=os.environ | (env or {})) as process:
        ended = os.pidfd_open(process.pid)
        for turn in itertools.count():
            if select.select([ended], [], [], 0.25)[0]:
                break
            with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError, IndexError):
                used_s = sum(process.cpu_times()[:2])
                children = children if turn % 8 else process.children(recursive=True)  # It takes CPU from the run.
                for each in (process, *children):
                    peaks[each.pid] = int(Path(f"/proc/{each.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        os.close(ended)
        status = process.wait()
    if status:
        raise SystemExit(f"{' '.join(words)} ended with {status}")
    driver_kb = peaks.pop(process.pid, 0)
    return Timed(time.perf_counter() - began, used_s, driver_kb / 1000, max(peaks.values(), default=0) / 1000)


def last_record(store: object) -> dict[str, Any]:
    runs = Location.parse(str(store)) / "runs"
    return json.loads((runs / max(entry.name for entry in runs.walk())).read())


def steps(store: object) -> str:
    """The last run's own timings."""
    return ", ".join(f"{step} {seconds:.1f}" for step, seconds in last_record(store)["seconds"].items())
