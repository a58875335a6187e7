"""Small synthetic cohorts, and ways to run on them and to compare stores."""

import functools
import subprocess
import sys
from pathlib import Path

import numpy as np

from cryproc.io.audio import write_wav
from cryproc.io.labels.lab import format_lab
from cryproc.io.location import Location
from cryproc.synth.scene import scene

QUICK = {"hmm": {"states": 2, "gaussians": 2}, "training": {"folds": 2}}
"""Settings under which `hmm` trains in a moment."""
QUICK_TOML = "[hmm]\nstates = 2\ngaussians = 2\n[training]\nfolds = 2\n"
_HISTORY = ("runs/", "ledger/")


@functools.cache
def synthetic(seed, duration_s=12, **options):
    return scene(np.random.default_rng(seed), duration_s=duration_s, **options)


def write_recording(path, seed, *, labelled=False, duration_s=12, **options):
    """A WAV file at `path` and, if `labelled`, its cries and phases beside it. Returns the scene."""
    made, path = synthetic(seed, duration_s, **options), Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(write_wav(made.samples, made.rate_hz))
    if labelled:
        path.with_suffix(".lab").write_bytes(format_lab(sorted(made.intervals)))
    return made


def write_cohort(folder, *, sites=("north", "south"), labelled=("north",), recordings=3, duration_s=12):
    """`folder/<site>/r<n>.wav`, with labels at the `labelled` sites. Returns the folder."""
    for at, site in enumerate(sites):
        for number in range(recordings):
            path = Path(folder, site, f"r{number}.wav")
            write_recording(path, 100 * at + number, labelled=site in labelled, duration_s=duration_s)
    return Path(folder)


def upload(folder, url):
    """Copy a folder's files under an `s3://` prefix, and return it."""
    for path in Path(folder).rglob("*"):
        if path.is_file():
            target = Location.parse(url) / path.relative_to(folder).as_posix()
            target.fs.pipe_file(target.path, path.read_bytes())
    return url


def contents(store, *, without=()):
    """Every file of a store by name, but for its history and the names that start with one of `without`."""
    root = Location.parse(store)
    names = [entry.name for entry in root.walk() if not entry.name.startswith((*_HISTORY, *without))]
    return {name: (root / name).read() for name in names}


def differences(first, second, *, without=()):
    """The names of the files in which two stores differ."""
    one, other = contents(first, without=without), contents(second, without=without)
    assert any(name.endswith(".lab") for name in one), "there is nothing to compare"
    return sorted(name for name in one | other if one.get(name) != other.get(name))


def command(*arguments):
    return [sys.executable, "-m", "cryproc", *map(str, arguments)]


def run_command(*arguments, **options):
    """`cryproc` in a process of its own."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=600, check=False, **options)
