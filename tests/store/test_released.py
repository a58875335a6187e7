"""Stores that releases wrote must open, whole, for ever.

`released/format-1.tar.xz` holds two synthetic recordings of 21 s, run with `--task cry` and the bundled network, and
with `--task phases --method hmm`.
"""

import tarfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import cryproc
from cryproc.io.location import Location
from cryproc.pipeline.status import status
from cryproc.settings import Settings
from cryproc.store.files import Files
from cryproc.store.models import SavedModel
from cryproc.store.series import Series


@pytest.fixture(params=sorted((Path(__file__).parent / "released").iterdir()), ids=lambda path: path.name)
def store(request, tmp_path):
    with tarfile.open(request.param) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    return tmp_path / "store"


def test_everything_in_it_reads(store):
    assert status(str(store), verify=True, settings=Settings()).exit_status == 0
    opened = cryproc.open_store(store)
    segments = opened.table("segments")
    assert len(segments) == sum(len(lab.read_text().splitlines()) for lab in store.glob("annotations/*/*/*.lab")) > 0
    assert xr.open_zarr(store / "results.zarr", group="segments").sizes["row"] == len(segments)
    assert opened.table("sites").recorded_minutes.tolist() == [0.7]
    assert opened.f0(segments.iloc[0]).median() == pytest.approx(segments.f0_median_hz[0], rel=0.02)


@pytest.mark.parametrize("task", ["cry", "phases"])
def test_its_models_give_the_scores_that_they_gave(store, task):
    saved = SavedModel.read(Location.parse(store / f"models/{task}/ward"))
    saved.check(Settings())
    model, features = saved.load(), Series(Files(Location.parse(store)), "features/cry/ward/r0.zarr")
    scores = model.score(features.frames(model.variables, 0, features.frame_count), Settings())
    stored = cryproc.open_store(store).scores("ward", "r0", task=task)
    np.testing.assert_allclose(scores["exp_cry"], stored.sel(track="exp_cry"), atol=0.01)
