"""Small finished stores. Tests that change one work on a copy."""

import csv

import numpy as np
import pytest

from cryproc.io.audio import write_wav
from cryproc.io.labels.lab import format_lab
from cryproc.synth.scene import scene
from cryproc.timeline import Interval
from tests.report.stores import HISS, ODD_NAME, ODD_SITE, run
from tests.support.cohorts import write_recording


@pytest.fixture(scope="session")
def ward(tmp_path_factory):
    """Both cry tasks on a labelled site, and on one with odd names, a duplicate, a broken file and no clock."""
    folder = tmp_path_factory.mktemp("ward")
    rows = [("path", "site", "start_time")]
    for seed, hour in enumerate((3, 3, 22)):
        write_recording(folder / f"r{seed}.wav", seed, labelled=True)
        rows.append((f"r{seed}.wav", "north", f"2026-03-0{seed + 1} {hour:02d}:10:00"))
    for name in (ODD_NAME, "!copy"):
        write_recording(folder / f"{name}.wav", 7)
    (folder / "broken.wav").write_bytes(b"not audio")
    rows += [(f"{name}.wav", ODD_SITE, "") for name in (ODD_NAME, "!copy", "broken")]
    with (folder / "cohort.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return run(folder / "cohort.csv", folder / "store", tasks=["cry", "phases"], method="hmm")


@pytest.fixture(scope="session")
def coro(tmp_path_factory):
    """One recording whose features have no mel bands."""
    folder = tmp_path_factory.mktemp("coro")
    write_recording(folder / "ward/a.wav", 1)
    return run(folder / "ward", folder / "store", method="coro", measures=False)


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    """Prolongations: synthetic speech with a hiss from 2 s to 3 s."""
    folder = tmp_path_factory.mktemp("clinic")
    (folder / "clinic").mkdir()
    for number in range(5):
        rng = np.random.default_rng(number)
        speech = scene(rng, duration_s=6, cry_share=0, speech_per_minute=40, alarms_per_minute=0).samples
        speech[32000:48000] = np.diff(rng.normal(0, 0.02, 16002), 2)
        (folder / f"clinic/s{number}.wav").write_bytes(write_wav(speech, 16000))
        (folder / f"clinic/s{number}.lab").write_bytes(format_lab([Interval(2, 3, HISS)]))
    return run(folder / "clinic", folder / "store", tasks=["prolongations"])
