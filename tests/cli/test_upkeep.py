"""`cryproc check`, `status` and `remove`."""

import shutil

import pytest

from tests.pipeline.conftest import computed, run, table
from tests.support.cohorts import contents, upload, write_recording


def test_check_lists_everything_at_once_and_writes_nothing(cli, study, tmp_path):
    cohort, _ = study
    (cohort / "south/broken.wav").write_text("text")
    (cohort / "north/r1.lab").write_text("1 2 cry\n20 21 cry\n")
    (cohort / "north/r2.lab").write_text("1 2 doorbell\n")
    shutil.copy(cohort / "north/r0.wav", cohort / "south/copy.wav")
    status, said = cli("check", cohort, "--out", tmp_path / "new/store")
    assert status == 2
    for expected in (
        "north: 3 recordings, 0.01 h; 3 labelled (cry",
        "broken.wav",
        "r1.lab, line 2",
        "r2.lab, line 1",
        "copy.wav looks like a duplicate",
        "is writable",
    ):
        assert expected in said
    assert not (tmp_path / "new").exists()


def test_check_tries_the_store_on_s3(cli, finished, s3):
    assert cli("check", upload(finished[0], f"{s3}/in"), "--out", f"{s3}/store")[0] == 0
    assert contents(f"{s3}/store") == {}
    status, said = cli("check", f"{s3}/in", "--out", f"{s3}-absent/store")
    assert (status, "cannot write to the store" in said) == (2, True)


def test_status_shows_done_failed_and_stale(cli, study):
    cohort, store = study
    (cohort / "south/empty.wav").touch()
    run(*study)
    write_recording(cohort / "south/r0.wav", 9)
    (cohort / "north/r0.lab").write_text("")
    status, said = cli("status", store)
    assert status == 0
    for expected in ("south: 2 done, 1 failed, 1 stale", "south/r0: its audio has changed", "north/r0: its labels"):
        assert expected in said
    assert cli("status", cohort)[0] == 2


@pytest.mark.parametrize(
    "pattern",
    [
        "features/cry/south/r1.zarr/log_mel/0.0",
        "features/cry/north/r1.zarr/mfcc/zarr.json",
        "scores/cry/north/r0.zarr/score/0.0",
        "contours/cry/north/r0.zarr/zarr.json",
        "annotations/cry/south/r2.lab",
        "records/measures/cry/north/r2.json",
        "models/cry/south/weights.safetensors",
        "model-history/*/weights.safetensors",
        "results.zarr/segments/start_s/0",
        "tables/units.parquet",
        "tables/segments.csv",
    ],
)
def test_verify_finds_damage_and_the_next_run_repairs_it(cli, study, pattern):
    store = study[1]
    before, (path,) = contents(store), store.glob(pattern)
    assert cli("status", store, "--verify")[0] == 0
    path.write_bytes(path.read_bytes()[:-7])
    status, said = cli("status", store, "--verify")
    assert (status, "Damaged" in said) == (1, True)
    run(*study)
    assert contents(store) == before


def test_a_removed_recording_leaves_no_trace_and_stays_out_even_when_renamed(cli, study):
    cohort, store = study
    for extension in ("wav", "lab"):
        (cohort / f"north/r0.{extension}").rename(cohort / f"north/withdrawn.{extension}")
    run(*study)
    old_model = table(store, "recordings").cry_model[0]
    status, said = cli("remove", store, "--recording", "north/withdrawn")
    assert status == 0
    assert f"models/cry/north (in use: {old_model})" in said
    assert "models/cry/south" in said
    assert not [name for name, data in contents(store).items() if "withdrawn" in name or b"withdrawn" in data]
    assert (cohort / "north/withdrawn.wav").exists()

    assert "features" not in computed(run(*study))
    assert old_model not in set(table(store, "recordings").cry_model)
    shutil.copy(cohort / "north/withdrawn.wav", cohort / "south/again.wav")
    assert "copy of a removed recording" in str(run(*study))
    assert len(table(store, "recordings")) == 5
    assert not [name for name in contents(store) if "again" in name]


def test_a_removed_infants_later_recordings_stay_out(cli, finished, model, tmp_path):
    def run_on(*rows):
        lines = [f"{finished[0]}/{path}.wav,{path.split('/')[0]},{infant}" for path, infant in rows]
        (tmp_path / "cohort.csv").write_text("\n".join(["path,site,infant", *lines]))
        run(tmp_path / "cohort.csv", tmp_path / "store", model=model)

    rows = [("north/r0", "07"), ("north/r1", "08"), ("south/r0", "07")]
    run_on(*rows)
    assert "say which with --site" in cli("remove", tmp_path / "store", "--infant", "07")[1]
    assert cli("remove", tmp_path / "store", "--infant", "7")[0] == 2
    assert cli("remove", tmp_path / "store", "--infant", "07", "--site", "north")[0] == 0
    run_on(*rows, ("north/r2", "07"))
    kept = table(tmp_path / "store", "recordings")
    assert list(zip(kept.site, kept.infant, strict=True)) == [("north", "08"), ("south", "07")]
