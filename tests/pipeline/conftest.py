import shutil

import pandas as pd
import pytest

import cryproc
from cryproc.io.location import Location
from cryproc.store import tables
from cryproc.store.files import Files
from tests.support.cohorts import QUICK, write_cohort


def run(input, out, **options):
    """A quick `hmm` run in this process."""
    return cryproc.run(input, out, **{"method": "hmm", "workers": 0, "config": QUICK} | options)


def computed(summary):
    return summary.record["counts"]["computed"]


def table(store, name) -> pd.DataFrame:
    return tables.read(Files(Location.parse(store)), name)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A cohort, with labels at `north` and none at `south`, and its store. Tests must not change them."""
    folder = tmp_path_factory.mktemp("finished")
    run(write_cohort(folder / "in"), folder / "store")
    return folder / "in", folder / "store"


@pytest.fixture
def study(finished, tmp_path):
    """A copy of `finished` that a test may change."""
    cohort, store = (shutil.copytree(source, tmp_path / source.name) for source in finished)
    assert set(computed(run(cohort, store))) == {"tables"}, "moving a study redoes nothing but its paths"
    return cohort, store


@pytest.fixture
def model(finished):
    return finished[1] / "models/cry/north"
