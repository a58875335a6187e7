"""What a finished run leaves, and that it is the same however the run was made."""

import csv
import json

import numpy as np
import pytest
import soundfile as sf
import xarray as xr

import cryproc
from cryproc.metrics.frames import confusion, figures
from cryproc.timeline import Interval
from tests.pipeline.conftest import computed, run, table
from tests.support.cohorts import QUICK, contents, differences, synthetic, upload, write_cohort, write_recording

PATHS = ("tables/recordings", "results.zarr/recordings/path")


def read_lab(path):
    return [Interval(float(a), float(b), label) for a, b, label in map(str.split, path.read_text().splitlines())]


def f1(truth, found, duration_s):
    return figures(confusion(truth, found, ("background", "cry"), [(0, duration_s)]), 1)["f1"]


def test_both_sites_get_accurate_labels(finished):
    for seed, name in [(0, "north/r0"), (100, "south/r0"), (102, "south/r2")]:
        assert f1(synthetic(seed).intervals, read_lab(finished[1] / f"annotations/cry/{name}.lab"), 12) > 0.7
    origins = [json.loads((finished[1] / f"models/cry/{s}/training.json").read_text()) for s in ("north", "south")]
    assert [origin["origin"] for origin in origins] == ["labels", "pooled"]


@pytest.mark.filterwarnings("error")
def test_the_tables_open_with_plain_xarray_and_match_the_label_files(finished):
    store = finished[1]
    recordings, segments, metrics = (
        xr.open_zarr(store / "results.zarr", group=name).load() for name in ("recordings", "segments", "metrics")
    )
    assert set(recordings.status.values) == {"ok"}
    assert recordings.duration_s.values.tolist() == [12] * 6
    one = segments.where((segments.site == "south") & (segments.recording == "r1"), drop=True)
    assert one.start_s.values.tolist() == [i.start_s for i in read_lab(store / "annotations/cry/south/r1.lab")]
    assert 250 < segments.f0_median_hz.median() < 800
    assert set(metrics.level.values) == {"recording", "site", "cohort"}
    with (store / "tables/segments.csv").open() as stream:
        assert [float(row["end_s"]) for row in csv.DictReader(stream)] == segments.end_s.values.tolist()
    assert xr.open_zarr(store / "features/cry/north/r0.zarr").mfcc.shape == (960, 13)


def test_metrics_are_cross_validated_and_say_what_an_infant_was(finished):
    metrics = table(finished[1], "metrics")
    assert set(metrics.site) == {"north", ""}
    assert set(metrics.evaluation) == {"cross-validation"}
    assert metrics.grouping.str.contains("its own infant").all()
    site = metrics[metrics.level == "site"].iloc[0]
    assert (site.infants, site.scored_s) == (3, 36)
    assert 0.6 < site.f1 < 1
    assert 0 < site.f1_se < 0.3


def test_the_run_record_holds_settings_versions_counts_and_timings(finished):
    (path,) = (finished[1] / "runs").iterdir()
    record = json.loads(path.read_text())
    assert record["request"]["settings"]["training"]["folds"] == 2
    assert record["versions"]["cryproc"] == cryproc.__version__
    assert record["counts"]["audio_s"] == 72
    assert record["seconds"]["total"] >= record["seconds"]["features"] > 0


def test_two_workers_equal_this_process_and_leave_the_sources_alone(finished, tmp_path):
    before = contents(finished[0])
    run(finished[0], tmp_path, workers=2)
    assert differences(tmp_path, finished[1]) == []
    assert contents(finished[0]) == before


def test_s3_equals_a_folder(finished, s3):
    run(upload(finished[0], f"{s3}/in"), f"{s3}/store")
    assert differences(f"{s3}/store", finished[1], without=PATHS) == []
    assert xr.open_zarr(f"{s3}/store/results.zarr", group="recordings").path.values[0] == f"{s3}/in/north/r0.wav"


@pytest.mark.parametrize("extension", ["wav", "ogg"])
def test_a_long_recording_is_the_same_in_parts_as_in_one_stream(model, tmp_path, extension):
    made, repeats = synthetic(0), 53  # 636 s is three chunks.
    cut = round((next(i for i in made.intervals if i.label == "cry").start_s + 0.2) * 16000)
    path = tmp_path / f"long.{extension}"
    with sf.SoundFile(path, "w", 16000, 1) as out:
        for _ in range(repeats):
            out.write(np.roll(made.samples, -cut))  # A cry lies across each chunk's edge.
    run(path, tmp_path / "store", model=model, workers=2 if extension == "wav" else 0)
    segments, units = table(tmp_path / "store", "segments"), table(tmp_path / "store", "units")
    whole = cryproc.annotate(path, model=model)
    assert list(zip(segments.start_s, segments.end_s, strict=True)) == [segment[:2] for segment in whole]
    for edge in (300, 600):
        (across,) = segments[(segments.start_s < edge) & (segments.end_s > edge)].itertuples()
        assert across.f0_median_hz > 200
    assert units.start_s.is_unique
    assert (units.pause_before_s.dropna() >= 0).all()
    assert xr.open_zarr(tmp_path / f"store/features/cry/{tmp_path.name}/long.zarr").sizes["time"] == repeats * 960


def test_a_given_model_trains_nothing_and_is_not_scored_on_its_own_training_data(finished, model, tmp_path):
    cohort = write_cohort(tmp_path / "in", labelled=("north", "south"))
    summary = run(cohort, tmp_path / "store", model=model, method=None)
    assert not any("train" in step for step in computed(summary))
    name = "annotations/cry/north/r1.lab"
    assert (tmp_path / "store" / name).read_bytes() == (finished[1] / name).read_bytes()
    metrics = table(tmp_path / "store", "metrics")
    assert set(metrics.query("level == 'site'").site) == {"south"}
    assert set(metrics.evaluation) == {"given model"}


def test_unsuitable_models_are_refused(finished, model, tmp_path):
    with pytest.raises(cryproc.UsageError, match="other feature settings: mfccs is 12, not 13"):
        run(finished[0], tmp_path, model=model, config={"features": {"mfccs": 12}})
    with pytest.raises(cryproc.UsageError, match="is a model for --task cry --method hmm"):
        run(finished[0], tmp_path, model=model, task="phases")
    with pytest.raises(cryproc.UsageError, match="is not a model"):
        run(finished[0], tmp_path, model=model.parent)
    assert list(tmp_path.iterdir()) == []


def test_hmm_without_labels_says_what_it_needs(tmp_path):
    write_recording(tmp_path / "in/a.wav", 0)
    with pytest.raises(cryproc.UsageError, match=r"needs labels.*a\.lab beside a\.wav.*--method lstm"):
        run(tmp_path / "in", tmp_path / "store")


def test_the_default_needs_no_labels_and_annotate_agrees_with_it(tmp_path):
    made = write_recording(tmp_path / "in/a.wav", 0)
    cryproc.run(tmp_path / "in", tmp_path / "store", task=["cry", "phases"])
    found = read_lab(tmp_path / "store/annotations/cry/in/a.lab")
    assert f1(made.intervals, found, 12) > 0.8
    assert [segment[:3] for segment in cryproc.annotate(tmp_path / "in/a.wav")] == found
    assert f1(found, cryproc.annotate(np.stack([made.samples] * 2), 16000), 12) > 0.98
    assert set(table(tmp_path / "store", "segments").label) >= {"cry", "exp_cry"}
    assert set(table(tmp_path / "store", "units").task) == {"cry", "phases"}
    assert cryproc.annotate(np.zeros(0), 16000) == []


def test_users_text_stays_text(model, tmp_path):
    write_recording(tmp_path / "a.wav", 0)
    write_recording(tmp_path / "b.wav", 1)
    (tmp_path / "cohort.csv").write_text(
        "path,site,infant,ward note,weeks,status\na.wav,../../up,=1+1,<script>,3,x\nb.wav,=cmd,007,@a,4,y\n"
    )
    run(tmp_path / "cohort.csv", tmp_path / "out/store", model=model, config=QUICK)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["store"]
    assert (tmp_path / "out/store/annotations/cry/..%2F..%2Fup/a.lab").exists()
    opened = xr.open_zarr(tmp_path / "out/store/results.zarr", group="recordings")
    assert opened.infant.values.tolist() == ["=1+1", "007"]
    assert opened.weeks.values.tolist() == [3, 4]
    assert opened.manifest_status.values.tolist() == ["x", "y"]
    with (tmp_path / "out/store/tables/recordings.csv").open() as stream:
        rows = [(row["site"], row["infant"], row["ward_note"]) for row in csv.DictReader(stream)]
    assert rows == [("../../up", "'=1+1", "<script>"), ("'=cmd", "007", "'@a")]
