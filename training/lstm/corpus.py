"""The recordings that the bundled weights may learn from."""

import csv
from pathlib import Path

import numpy as np
import soundfile
import soxr

from cryproc.features.base import Floats
from cryproc.timeline import Interval

RATE_HZ = 8000
"""Everything is rendered at the cries' own rate, so that bandwidth cannot give a class away."""


def read(path: Path, rate_hz: int = RATE_HZ) -> Floats:
    samples, stored_hz = soundfile.read(path, dtype="float32")
    return np.asarray(soxr.resample(samples, stored_hz, rate_hz))


def intervals(path: Path) -> list[Interval]:
    rows = (line.split(maxsplit=2) for line in path.read_text().splitlines())
    return [Interval(float(start), float(end), label) for start, end, label in rows]


def rows(table: Path, split: str) -> list[dict[str, str]]:
    with table.open(newline="") as lines:
        return [row for row in csv.DictReader(lines) if row["split"] == split]


def training_paths(data: Path, kind: str) -> list[Path]:
    """The `train` cries, or the `train` sounds of one kind whose licence is stated."""
    if kind == "cry":
        return [data / row["path"] for row in rows(data / "cries.csv", "train")]
    sounds = rows(data / "sounds.csv", "train")
    return [data / row["path"] for row in sounds if row["kind"] == kind and row["licence"] != "unstated"]
