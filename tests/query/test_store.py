import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cryproc
from cryproc.errors import DamagedError, UsageError
from cryproc.io.location import Location
from cryproc.store.schema import SUMMARIES, TABLES
from tests.support.cohorts import upload


def test_tables_equal_what_plain_xarray_reads(cohort, store):
    for name in TABLES:
        plain = xr.open_zarr(cohort.store / "results.zarr", group=name, chunks=None)
        assert set(plain.variables) == set(store[name].variables)
        for column in plain.variables:
            one, other = (pd.Series(list(dataset[column].values)) for dataset in (plain, store[name]))
            pd.testing.assert_series_equal(one, other.astype(one.dtype))
    assert store.segments["start_s"].attrs["units"] == "s"
    assert "Recordings: 7 (0.05 h; 1 failed)" in repr(store)


def test_stored_summaries_count_each_sound_and_task_once(store):
    sites, cries = store.table("sites"), store.table("segments", task="cry").query("recording != 'twin'")
    assert sites["recorded_minutes"].tolist() == [0.6, 2.25]
    np.testing.assert_allclose(sites["cry_minutes"], cries.groupby("site")["duration_s"].sum() / 60, atol=1e-6)
    for name in SUMMARIES:
        pd.testing.assert_frame_equal(store.table(name), store.summarise(name))
    assert len(store.summarise("bouts", bout_gap_s=0, short_bout_s=0)) == len(cries)


def test_selections_narrow_every_table(store):
    assert store.table("recordings", infant=1)["recording"].tolist() == ["r0", "long"]
    assert store.select(infant=["1", "2"]).table("recordings", site="south")["recording"].tolist() == ["long"]
    assert set(store.table("metrics", infant=2)["recording"]) == {"r1", "r2"}
    assert store.table("sites", infant=2)["recorded_minutes"].tolist() == [0.4]
    assert set(store.table("days", task="phases")["task"]) == {"phases"}
    morning = store.select(start="2026-03-02").select(start="2026-01-01", end="2026-03-02 09:00")
    assert morning.table("recordings")["recording"].tolist() == ["r0", "r1"]
    assert morning.table("sites")["recorded_minutes"].tolist() == [0.3]
    assert morning.table("segments", recording="r0")["start_s"].min() >= 6


def test_changing_a_table_leaves_the_store_alone(store):
    table = store.table("segments")
    table.loc[:, "start_s"] = -1.0
    assert store.table("segments")["start_s"].min() >= 0


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda store: store.select(site="North"), "it has 'north', 'south'"),
        (lambda store: store.select(start="03/04/2026"), "not a time"),
        (lambda store: store.select(start=30), "not a time"),
        (lambda store: store.select(start="2026-03-01T10:00Z"), "without a zone"),
        (lambda store: store.select(start="2026-03-01", end="2026-03-01"), "not after the start"),
        (lambda store: store.table("segment"), "choose from recordings"),
        (lambda store: store.table("confusion", infant=1), "only by site and task"),
        (lambda store: store.features("north", "r9"), "no recording 'r9'"),
        (lambda store: store.features("south", "unreadable"), "the recording failed"),
        (lambda store: store.features("north", "r0", 5, 2), "cannot run from"),
        (lambda store: store.scores("north", "r0", task="prolongations"), "only those of cry, phases"),
        (lambda store: store.f0(store.table("segments")), "give one row"),
        (lambda store: cryproc.open_store(store.files.root.parent.url), "not a cryproc store"),
    ],
)
def test_slips_are_named(store, ask, message):
    with pytest.raises(UsageError, match=message):
        ask(store)


def test_a_row_of_any_kind_fetches_the_frames_under_it(cohort, store):
    segments = store.table("segments", recording="long", task="cry").nlargest(1, "duration_s")
    row = segments.iloc[0]
    plain = xr.open_zarr(cohort.store / "features/cry/south/long.zarr", chunks=None)
    expected = plain.sel(time=slice(row["start_s"], row["end_s"]))["log_mel"]
    for where in (row, segments, next(segments.itertuples()), row.to_dict()):
        np.testing.assert_array_equal(store.features(where)["log_mel"], expected)
    assert store.scores(row).sel(track="cry").mean() == pytest.approx(row["confidence"], abs=0.01)
    assert store.f0(row).median() == pytest.approx(row["f0_median_hz"], rel=0.02)
    assert store.f0(store.segments.isel(row=0)).notnull().any()
    assert store.features("south", "long", 119, 500).sizes["time"] == 80


def test_a_recording_without_cries_has_no_f0(store):
    assert store.table("segments", recording="quiet").empty
    contour = store.f0("south", "quiet", 1, 3)
    assert contour.shape == (200,)
    assert contour.isnull().all()


@pytest.mark.parametrize("lost", ["log_mel/0.0", "zarr.json"])
def test_a_missing_chunk_is_damage_not_silence(cohort, tmp_path, lost):
    shutil.copytree(cohort.store, tmp_path / "store")
    (tmp_path / "store/features/cry/north/r0.zarr" / lost).unlink()
    with pytest.raises(DamagedError):
        cryproc.open_store(tmp_path / "store").features("north", "r0", 1, 2)


def test_a_recording_is_selected_with_or_without_its_site(store):
    assert store.table("recordings", recording="north/r0").site.tolist() == ["north"]
    assert set(store.table("segments", recording=["north/r0", "r1"]).recording) == {"r0", "r1"}


def test_s3_gives_the_same_with_one_request_for_each_table(cohort, store, s3, monkeypatch):
    url, asked, read = upload(cohort.store, f"{s3}/store"), [], Location.read
    monkeypatch.setattr(Location, "read", lambda self: asked.append(self.name) or read(self))
    remote = cryproc.open_store(url)
    segments = remote.table("segments", site="south")
    assert asked == ["cryproc.json", "recordings.parquet", "segments.parquet"]
    pd.testing.assert_frame_equal(segments, store.table("segments", site="south"))
    xr.testing.assert_identical(remote.features(segments.iloc[0]), store.features(segments.iloc[0]))


def test_queries_leave_torch_and_the_pipeline_unloaded(cohort):
    code = (
        "import sys, cryproc; store = cryproc.open_store(sys.argv[1]); store.days; store.f0('north', 'r0');"
        "print({'torch', 'cryproc.pipeline'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, cohort.store], text=True).strip() == "set()"
