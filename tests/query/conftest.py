import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import cryproc
from cryproc.cli.main import dispatch
from cryproc.io.audio import write_wav
from tests.support.cohorts import QUICK, write_recording

MANIFEST = """\
path,site,infant,start_time,sex,note
audio/north/r0.wav,north,1,2026-03-01 23:59:54,f,=1+1
audio/north/r1.wav,north,2,2026-03-02 08:00:00,m,
audio/north/r2.wav,north,2,,m,
audio/south/long.wav,south,1,2026-03-02 10:00:00,m,
audio/south/quiet.wav,south,3,2026-03-03 10:00:00,f,
audio/south/twin.wav,south,3,2026-03-04 10:00:00,f,
audio/south/unreadable.wav,south,3,2026-03-05 10:00:00,f,
"""


def run(cohort, **options):
    options = {"method": "hmm", "adapt": False, "config": QUICK, "workers": 0} | options
    return cryproc.run(cohort.manifest, cohort.store, **options)


def build(folder):
    """North is labelled. South has a long recording, a silent one, a copy of north/r1 and one that fails."""
    audio = folder / "audio"
    for number in range(3):
        write_recording(audio / f"north/r{number}.wav", number, labelled=True)
    long = write_recording(audio / "south/long.wav", 7, duration_s=120, cry_share=0.1)
    (audio / "south/quiet.wav").write_bytes(write_wav(np.zeros(15 * 16000), 16000))
    shutil.copy(audio / "north/r1.wav", audio / "south/twin.wav")
    (audio / "south/unreadable.wav").write_bytes(b"no sound")
    (folder / "cohort.csv").write_text(MANIFEST)
    return SimpleNamespace(audio=audio, manifest=folder / "cohort.csv", store=folder / "store", long=long)


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """A finished store that no test may change."""
    made = build(tmp_path_factory.mktemp("query"))
    run(made, task=["cry", "phases"])
    return made


@pytest.fixture
def own_cohort(tmp_path, cohort):
    """A copy to change, annotated with the same model."""
    made = build(tmp_path / "own")
    run(made, model=cohort.store / "models/cry/north", measures=False)
    return made


@pytest.fixture
def store(cohort):
    return cryproc.open_store(cohort.store)


@pytest.fixture
def cli(capsys):
    """Runs a command, checks its exit status, and returns what it printed."""

    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            dispatch(list(map(str, arguments)))
        printed = "".join(capsys.readouterr())
        assert exit.value.code == status, printed
        return printed

    return call
