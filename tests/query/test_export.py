import numpy as np
import pandas as pd
import pytest
import soundfile

import cryproc
from cryproc.io.labels import FORMATS, read_labels
from cryproc.io.location import Location
from cryproc.settings.labels import LabelSettings
from tests.query.conftest import run
from tests.support.cohorts import QUICK, contents, write_recording

EVERY_CLIP = "--format", "clips", "--all-cries", "--include-speech"


@pytest.mark.parametrize("format", FORMATS)
def test_label_files_read_back_as_the_segments(cli, cohort, store, tmp_path, format):
    assert "Wrote 12 " in cli("export", cohort.store, "--format", format, "--out", tmp_path)
    for task in ("cry", "phases"):
        file = read_labels(Location.parse(tmp_path / f"{task}/south/long{FORMATS[format]}"), LabelSettings())
        rows = store.table("segments", recording="long", task=task)
        assert [interval.label for interval in file.intervals] == rows["label"].tolist()
        np.testing.assert_allclose([i[:2] for i in file.intervals], rows[["start_s", "end_s"]], atol=0.001)


def test_a_time_selects_whole_label_files(cli, cohort, tmp_path):
    selection = "--task", "cry", "--start", "2026-03-02", "--end", "2026-03-02 01:00"
    cli("export", cohort.store, "--format", "audacity", "--out", tmp_path, *selection)
    whole = (cohort.store / "annotations/cry/north/r0.lab").read_bytes()
    assert {entry.name: (tmp_path / entry.name).read_bytes() for entry in Location.parse(tmp_path).walk()} == {
        "cry/north/r0.txt": whole
    }


def test_tables_are_selected_and_text_stays_text(cli, cohort, store, tmp_path):
    for format in ("csv", "parquet"):
        cli("export", cohort.store, "--format", format, "--out", tmp_path, "--site", "north", "--infant", "1")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "days.parquet"), store.table("days", recording="r0"))
    assert pd.read_csv(tmp_path / "infants.csv")["note"].tolist() == ["'=1+1"]


def test_python_exports_a_selection_or_a_whole_store(cohort, store, tmp_path):
    done = cryproc.export(store.select(site="north"), tmp_path / "north", format="csv", table="sites")
    assert str(done) == f"Wrote 1 table to {tmp_path}/north"
    assert pd.read_csv(tmp_path / "north/sites.csv")["site"].tolist() == ["north"]
    assert cryproc.export(cohort.store, tmp_path / "all", format="lab").count == len(contents(tmp_path / "all")) == 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "csv", "--out", "cries.CSV"], "an export is a folder"),
        (["--format", "eaf", "--out", "notes"], "is a file"),
        (["--format", "clips", "--out", "out", "--task", "prolongations"], "holds no recording"),
    ],
)
def test_a_slip_writes_nothing(cli, cohort, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").touch()
    assert message in cli("export", cohort.store, *arguments, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


def test_an_edited_export_is_never_overwritten(cli, cohort, tmp_path):
    arguments = "export", cohort.store, "--format", "textgrid", "--out", tmp_path
    cli(*arguments)
    cli(*arguments)
    (tmp_path / "cry/north/r0.TextGrid").unlink()
    (tmp_path / "cry/south/long.TextGrid").write_text("an afternoon's work")
    before = contents(tmp_path)
    assert "long.TextGrid would be overwritten" in cli(*arguments, status=2)
    assert contents(tmp_path) == before


def test_model_labels_never_land_beside_the_audio(cli, cohort, tmp_path):
    write_recording(tmp_path / "cry/ward/r.wav", 0)
    options = {"model": cohort.store / "models/cry/north", "measures": False, "config": QUICK, "workers": 0}
    cryproc.run(tmp_path / "cry", tmp_path / "store", **options)
    assert "own labels" in cli("export", tmp_path / "store", "--format", "eaf", "--out", tmp_path, status=2)
    assert list(contents(tmp_path / "cry")) == ["ward/r.wav"]


def test_clips_need_leave_where_the_method_cannot_judge(cli, cohort, tmp_path):
    arguments = "export", cohort.store, "--format", "clips", "--out", tmp_path
    assert "--all-cries" in cli(*arguments, status=2)
    assert "--include-speech" in cli(*arguments, "--all-cries", status=2)
    assert not contents(tmp_path)


def test_clips_are_the_samples_under_each_cry(cli, cohort, store, tmp_path):
    cli("export", cohort.store, *EVERY_CLIP, "--out", tmp_path, "--site", "south")
    index, (whole, rate_hz) = pd.read_csv(tmp_path / "clips/index.csv"), soundfile.read(cohort.audio / "south/long.wav")
    assert index["start_s"].tolist() == store.table("segments", recording="long", task="cry")["start_s"].tolist()
    assert set(index["sex"]) == {"m"}
    for row in index.itertuples():
        expected = whole[round(row.start_s * rate_hz) : round(row.end_s * rate_hz)]
        np.testing.assert_array_equal(soundfile.read(tmp_path / "clips" / row.path)[0], expected)
    assert "not empty" in cli("export", cohort.store, *EVERY_CLIP, "--out", tmp_path, status=2)


def test_clips_are_not_cut_from_changed_audio(cli, own_cohort, cohort, tmp_path):
    write_recording(own_cohort.audio / "south/long.wav", 8)
    arguments = "export", own_cohort.store, *EVERY_CLIP, "--out", tmp_path / "out"
    assert "long.wav has changed" in cli(*arguments, status=2)
    assert not (tmp_path / "out").exists()
    run(own_cohort, model=cohort.store / "models/cry/north", measures=False)
    cli(*arguments)


def test_exports_go_to_s3(cli, cohort, s3, tmp_path):
    for out in (f"{s3}/out", tmp_path):
        cli("export", cohort.store, "--format", "rttm", "--out", out)
        cli("export", cohort.store, *EVERY_CLIP, "--out", out, "--recording", "r0")
    assert contents(f"{s3}/out") == contents(tmp_path) != {}
