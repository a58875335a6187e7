"""Consent is withdrawn from a store in any state."""

import shutil

import pytest

from cryproc.pipeline import recordings
from cryproc.pipeline.removal import remove
from cryproc.settings import Settings
from tests.pipeline.conftest import run, table
from tests.support.cohorts import QUICK, contents, write_recording


@pytest.fixture
def with_one_more(study):
    """A study whose report has the recording `south/withdrawn` in it."""
    write_recording(study[0] / "south/withdrawn.wav", 9)
    (study[0] / "south/withdrawn.flac").write_bytes(b"not audio")
    run(*study)
    assert b"withdrawn" in (study[1] / "report.html").read_bytes()
    return study


def withdraw(store):
    names = ["south/withdrawn.wav", "south/withdrawn.flac"]
    lines = remove(str(store), recordings=names, infants=[], site=None, settings=Settings())
    assert [name for name, content in contents(store).items() if b"south/withdrawn" in content] == []
    assert "withdrawn.wav" not in set(table(store, "segments").recording)
    return "\n".join(lines)


def test_after_a_run_that_was_stopped_before_it_measured(with_one_more, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(recordings, "measure", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(*with_one_more, config=QUICK | {"hmm": {"states": 1, "gaussians": 1}})
    store = with_one_more[1]
    assert "damaged" not in withdraw(store)
    assert table(store, "segments").f0_median_hz.isna().tolist() == [True] * len(table(store, "segments")) != []
    assert table(store, "units").empty, "the measures are those of the earlier segments"


@pytest.mark.parametrize("lost", ["features", "records"])
def test_from_a_damaged_store(with_one_more, lost):
    cohort, store = with_one_more
    before = table(store, "segments").query("recording != 'withdrawn.wav'")
    shutil.rmtree(store / lost)
    assert "damaged" in withdraw(store)
    assert run(cohort, store).exit_status == 0
    assert table(store, "segments").equals(before)
