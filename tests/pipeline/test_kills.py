"""A few of the kills of `benchmarks/kill_trial.py`."""

import pytest

from tests.support.cohorts import differences
from tests.support.killing import Trial


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return Trial(tmp_path_factory.mktemp("kills"))


def test_a_run_killed_again_and_again_ends_as_a_clean_one(trial, tmp_path):
    before = trial.blows.total()
    for victim, share in (("driver", 0.05), ("alone", 0.2), ("alone", 0.6)):
        trial.interrupt(tmp_path, victim, share * trial.files)
    assert trial.blows.total() - before >= 2
    trial.finish(tmp_path)


def test_a_run_survives_a_killed_worker(trial, tmp_path):
    trial.interrupt(tmp_path, "worker", 0.02 * trial.files)
    assert trial.blows["worker"] == 1
    assert differences(tmp_path, trial.clean) == []


def test_a_run_on_s3_resumes_after_an_outage(trial, s3, minio):
    trial.interrupt(f"{s3}/store", "minio", 0.05 * trial.files, minio)
    assert trial.blows["minio"] == 1
    trial.finish(f"{s3}/store")
