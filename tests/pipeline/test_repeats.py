"""A repeated run redoes exactly what is stale, and ends where a clean run would."""

import json
import shutil

import pytest
import s3fs

import cryproc
from tests.pipeline.conftest import computed, run, table
from tests.support.cohorts import QUICK, contents, differences, upload, write_recording

ONE_RECORDING = {"features": 1, "annotate cry": 1, "measure cry": 1, "tables": 1}
EARLIER_MODELS = ("model-history/",)


def assert_equals_clean(cohort, store, **options):
    run(cohort, store.with_name("clean"), **options)
    assert differences(store, store.with_name("clean"), without=EARLIER_MODELS) == []


def test_nothing_new_computes_nothing(study):
    before = contents(study[1])
    assert computed(run(*study)) == {}
    assert contents(study[1]) == before


def test_an_added_or_changed_file_is_all_that_is_done(study):
    cohort, store = study
    write_recording(cohort / "south/new.wav", 7)
    assert computed(run(*study)) == ONE_RECORDING
    write_recording(cohort / "south/r0.wav", 8, duration_s=5)
    assert computed(run(*study)) == ONE_RECORDING
    assert_equals_clean(cohort, store)


def test_a_touched_file_is_decoded_again_and_no_more(study):
    (study[0] / "north/r0.wav").touch()
    assert computed(run(*study)) == {"features": 1, "tables": 1}


def test_a_changed_label_file_retrains_without_decoding(study):
    lab = study[0] / "north/r0.lab"
    lab.write_text(lab.read_text() + "0.5\t1.5\tcry\n")
    done = computed(run(*study))
    assert "features" not in done
    assert (done["train cry"], done["annotate cry"]) == (1, 6)
    assert_equals_clean(*study)


def test_a_changed_setting_redoes_its_own_step_and_those_after(study):
    measures = QUICK | {"measures": {"melody_semitones": 3}}
    assert computed(run(*study, config=measures)) == {"measure cry": 6, "tables": 1}
    features = QUICK | {"features": {"mfccs": 12}}
    assert computed(run(*study, config=features, measures=False))["features"] == 6
    assert table(study[1], "segments").f0_median_hz.isna().all()
    assert_equals_clean(*study, config=features, measures=False)


def test_a_new_threshold_reads_neither_audio_nor_features(tmp_path):
    write_recording(tmp_path / "in/a.wav", 0)
    cryproc.run(tmp_path / "in", tmp_path / "store", measures=False)
    before = table(tmp_path / "store", "segments").duration_s.sum()
    scores = tmp_path / "store/scores/cry/in/a.zarr/score/0.0"
    written = scores.stat().st_mtime_ns
    summary = cryproc.run(tmp_path / "in", tmp_path / "store", measures=False, config={"lstm": {"threshold": 0.97}})
    assert computed(summary) == {"annotate cry": 1, "tables": 1}
    assert scores.stat().st_mtime_ns == written
    assert table(tmp_path / "store", "segments").duration_s.sum() < before


def test_new_recordings_never_retrain_a_site_but_retrain_does(study):
    cohort, store = study
    eager = QUICK | {"training": {"folds": 2, "least_unlabelled_minutes": 0}}
    assert computed(run(*study, config=eager))["self-train cry"] == 1
    assert "reason" in json.loads((store / "models/cry/south/training.json").read_text())["self_training"]
    write_recording(cohort / "south/new.wav", 7)
    assert computed(run(*study, config=eager)) == ONE_RECORDING
    assert computed(run(*study, config=eager, retrain=True))["self-train cry"] == 1


def test_a_changed_file_takes_its_other_tasks_results_with_it(study):
    cohort, store = study
    run(*study, task="phases")
    assert set(table(store, "segments").task) == {"cry", "phases"}
    write_recording(cohort / "south/r0.wav", 8)
    run(*study)
    assert sorted(path.name for path in (store / "annotations/phases/south").iterdir()) == ["r1.lab", "r2.lab"]
    assert table(store, "segments").query("site == 'south' and recording == 'r0'").task.unique().tolist() == ["cry"]


def test_a_deleted_file_keeps_its_results_and_a_renamed_one_is_not_counted_twice(study):
    cohort, store = study
    (cohort / "south/r0.wav").unlink()
    (cohort / "south/r1.wav").rename(cohort / "south/renamed.wav")
    assert "keep their results" in str(run(*study))
    south = table(store, "recordings").query("site == 'south'")
    assert dict(zip(south.recording, south.in_input, strict=True)) == {"r0": False, "r2": True, "renamed": True}
    assert set(table(store, "segments").query("site == 'south'").recording) == {"r0", "r2", "renamed"}
    assert not (store / "annotations/cry/south/r1.lab").exists()


def test_a_namesake_from_another_folder_does_not_replace_results(study, model, tmp_path):
    write_recording(tmp_path / "other/south/r0.wav", 9)
    before = contents(study[1])
    with pytest.raises(cryproc.UsageError, match="would replace the results"):
        run(tmp_path / "other", study[1], model=model)
    assert contents(study[1]) == before


def test_an_empty_or_missing_input_is_an_error_and_the_results_stay(study):
    cohort, store = study
    before = contents(store)
    shutil.rmtree(cohort)
    for _ in ("missing", "empty"):
        with pytest.raises(cryproc.UsageError, match="mounted"):
            run(cohort, store)
        cohort.mkdir(exist_ok=True)
    assert contents(store) == before


@pytest.mark.parametrize("path", ["annotations/cry/north/r0.lab", "tables/segments.parquet", "report.html", "models"])
def test_deleted_results_come_back(study, path):
    before, target = contents(study[1]), study[1] / path
    shutil.rmtree(target) if target.is_dir() else target.unlink()
    assert "features" not in computed(run(*study))
    assert contents(study[1]) == before


def test_a_store_inside_the_input_is_not_read_as_a_site(study, model):
    for _ in range(2):
        assert run(study[0], study[0] / "results", model=model).record["counts"]["recordings"] == 6


def test_a_new_store_may_not_hide_recordings(study, model):
    with pytest.raises(cryproc.UsageError, match="holds recordings"):
        run(study[0], study[0] / "south", model=model)
    assert not list(study[0].rglob("cryproc.json"))


def test_a_repeat_on_s3_makes_no_request_per_recording(s3, tmp_path, model, monkeypatch):
    calls, call = [], s3fs.S3FileSystem._call_s3

    async def counting(self, method, *arguments, **options):
        calls.append(method)
        return await call(self, method, *arguments, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counting)
    counts = []
    for size in (2, 12):
        for number in range(size):
            write_recording(tmp_path / f"ward/{number}.wav", number, labelled=True, duration_s=2)
        run(upload(tmp_path, f"{s3}/in{size}"), f"{s3}/store{size}", model=model)
        calls.clear()
        assert computed(run(f"{s3}/in{size}", f"{s3}/store{size}", model=model)) == {}
        counts.append(len(calls))
    assert counts[0] == counts[1] > 0
