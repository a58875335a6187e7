from types import SimpleNamespace

import pytest

from tests.support.cohorts import QUICK_TOML, command, write_cohort
from tests.support.images import Image
from tests.support.services import ROOT, output
from tests.support.slurm import slurm_cluster


@pytest.fixture(scope="session")
def _slurm():
    with slurm_cluster() as environment:
        yield environment


@pytest.fixture
def slurm(_slurm, monkeypatch):
    """A real SLURM, with the environment set to reach it."""
    for name, value in (_slurm | {"PYTHONPATH": str(ROOT)}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def image():
    with Image() as built:
        yield built


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A small cohort, and the store that a plain local run makes of it."""
    folder = tmp_path_factory.mktemp("study")
    write_cohort(folder / "cohort")
    (folder / "quick.toml").write_text(QUICK_TOML)
    options = ["--method", "hmm", "--config", folder / "quick.toml", "--workers", 0]
    output(*command("run", folder / "cohort", "--out", folder / "store", *options))
    return SimpleNamespace(cohort=folder / "cohort", store=folder / "store", config=folder / "quick.toml")
