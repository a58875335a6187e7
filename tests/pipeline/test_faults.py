"""Bad files, bad labels, damage and failing storage."""

import errno
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import cryproc
from cryproc.errors import AudioError, StoreError, UnavailableError
from cryproc.io.location import Location
from cryproc.jobs.extract import Extract
from cryproc.jobs.work import Piece, reading_input, run_batch
from cryproc.models.registry import model_class
from cryproc.pipeline.removal import remove
from cryproc.settings import Settings
from cryproc.store import files
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.lock import Lock
from tests.pipeline.conftest import computed, run, table
from tests.support.cohorts import QUICK, contents, differences, run_command, write_recording
from tests.support.services import free_port

CRASHING_DECODER = """
import os, sys
def die_on_poison(event, arguments):
    if event == "open" and str(arguments[0]).endswith("poison.wav"):
        os.kill(os.getpid(), 9)
sys.addaudithook(die_on_poison)
"""


def test_bad_files_are_named_and_the_rest_finish(study):
    cohort, store = study
    (cohort / "south/empty.wav").touch()
    (cohort / "south/text.wav").write_text("not audio at all\n" * 50)
    (cohort / "south/link.wav").symlink_to(cohort / "nowhere")
    (cohort / "south/r0.wav").write_bytes(b"fLaC" + bytes(200))
    summary = run(*study)
    assert summary.exit_status == 3
    causes = {failure.recording: failure.cause for failure in summary.failures}
    assert set(causes) == {"empty", "text", "link", "r0"}
    assert "empty" in causes["empty"]
    assert not any("unexpected" in cause for cause in causes.values())
    assert table(store, "recordings").status.value_counts().to_dict() == {"ok": 5, "failed": 4}
    assert not [name for name in contents(store) if "south/r0" in name], "the old results of r0 are stale"
    for name in ("empty", "text", "link"):
        (cohort / f"south/{name}.wav").unlink()
    write_recording(cohort / "south/r0.wav", 100)
    assert run(*study).exit_status == 0
    assert len(table(store, "recordings")) == 6


@pytest.mark.parametrize("method", ["lstm", "hmm", "coro"])
def test_silence_and_slivers_are_no_cry_rather_than_failures(tmp_path, model, method):
    (tmp_path / "in").mkdir()
    sf.write(tmp_path / "in/silence.wav", np.zeros(80000), 16000)
    sf.write(tmp_path / "in/sliver.wav", np.full(64, 0.1), 16000)
    sf.write(tmp_path / "in/nan.wav", np.full(16000, np.nan), 16000, "FLOAT")
    summary = run(tmp_path / "in", tmp_path / "store", method=method, model=model if method == "hmm" else None)
    assert summary.failures == []
    assert [path.read_bytes() for path in (tmp_path / "store/annotations/cry/in").iterdir()] == [b""] * 3
    assert table(tmp_path / "store", "recordings").nonfinite_samples.tolist() == [16000, 0, 0]


def test_a_file_that_crashes_the_decoder_fails_alone(study, tmp_path, model):
    cohort, _ = study
    write_recording(cohort / "south/poison.wav", 5)
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook/sitecustomize.py").write_text(CRASHING_DECODER)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "hook")}
    done = run_command("run", cohort, "--out", tmp_path / "new", "--model", model, "--workers", 2, env=environment)
    assert done.returncode == 3, done.stderr
    assert "south/poison: it crashes" in done.stdout
    assert table(tmp_path / "new", "recordings").status.value_counts().to_dict() == {"ok": 6, "failed": 1}


def test_label_problems_stop_the_run_with_file_and_line(study):
    cohort, store = study
    before = contents(store)
    (cohort / "north/r0.lab").write_text("1 2 cry\n5 4 cry\n")
    (cohort / "north/r1.lab").write_text("1 2 cry\n3 4 cry\n5 6 door\n")
    with pytest.raises(cryproc.UsageError, match=r"(?s)r0\.lab, line 2.*r1\.lab, line 3"):
        run(*study)
    (cohort / "north/r0.lab").write_text("1 2 cry\n")
    (cohort / "north/r1.lab").write_text("1 2 cry\n11 15 cry\n")
    with pytest.raises(cryproc.UsageError, match=r"r1\.lab, line 2.*audio ends at 12"):
        run(*study)
    assert contents(store) == before


def test_two_label_files_must_agree(study):
    lab = study[0] / "north/r0.lab"
    shutil.copy(lab, lab.with_suffix(".txt"))
    assert "train cry" not in computed(run(*study))
    lab.with_suffix(".txt").write_text("1\t2\tcry\n")
    with pytest.raises(cryproc.UsageError, match="label cry differently"):
        run(*study)


def test_notes_beside_the_audio_are_not_labels(study):
    (study[0] / "south/r0.txt").write_text("Mother reports a quiet night.\n")
    assert "train cry" not in computed(summary := run(*study))
    assert not table(study[1], "recordings").query("site == 'south'").labelled.any()
    assert re.search(r"1 text files hold no labels.*south/r0\.txt", str(summary))
    remove(str(study[1]), recordings=["south/r0"], infants=[], site=None, settings=Settings())
    assert not any("r0.txt" in record.read_text() for record in study[1].glob("runs/*"))


def test_a_label_file_that_a_power_cut_emptied_is_written_again(finished, study):
    (study[1] / "annotations/cry/south/r1.lab").write_bytes(b"")
    assert computed(run(*study))["annotate cry"] == 1
    name = "annotations/cry/south/r1.lab"
    assert (study[1] / name).read_bytes() == (finished[1] / name).read_bytes() != b""


def test_a_worker_that_cannot_see_the_store_writes_nothing(finished, tmp_path):
    audio, settings = Location.parse(finished[0] / "south/r0.wav"), Settings()
    where = Files(Location.parse(tmp_path / "store")), settings, Name("south", "r0"), False
    with pytest.raises(cryproc.UsageError, match="cannot see the store"):
        run_batch([Piece(Extract(*where, audio, 1, model_class("cry", "hmm").feature_set(settings)))])
    assert not (tmp_path / "store").exists()


def test_audio_that_is_replaced_on_s3_while_it_is_read_fails_alone(s3):
    audio = Location.parse(f"{s3}/a.wav")
    audio.fs.pipe_file(audio.path, b"old")
    with pytest.raises(AudioError), reading_input(audio), audio.open() as file:
        audio.fs.pipe_file(audio.path, b"new")
        file.read()


@pytest.mark.parametrize("address", ["s3:/bucket/study", Path("s3://bucket/study"), "S3://bucket/study"])
def test_a_mistyped_s3_address_makes_no_local_folder(address):
    with pytest.raises(cryproc.UsageError, match="begins with s3://"):
        Location.parse(address)


def test_an_endpoint_without_a_scheme_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1:9")
    with pytest.raises(cryproc.UsageError, match="AWS_ENDPOINT_URL must begin"):
        cryproc.open_store("s3://bucket/study")


def test_an_input_whose_service_is_down_is_not_a_usage_error(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with pytest.raises(UnavailableError, match="cannot read the input"):
        run(s3, tmp_path, config={"input": {"endpoint_url": f"http://127.0.0.1:{free_port()}"}})


def test_only_the_annotated_span_is_trained_on_and_scored(study):
    cohort, store = study
    lab = cohort / "north/r0.lab"
    lab.write_text(lab.read_text() + "0\t5\tannotated\n")
    run(*study)
    assert table(store, "metrics").query("level == 'recording'").scored_s.tolist() == [5, 12, 12]
    lab.write_text(lab.read_text() + "11\t11.5\tcry\n")
    model = (store / "models/cry/north/weights.safetensors").read_bytes()
    run(*study)
    assert (store / "models/cry/north/weights.safetensors").read_bytes() == model


def test_too_few_labels_at_a_site_are_named_and_the_pooled_model_stands_in(study):
    cohort, store = study
    (cohort / "south/r0.lab").write_text("1.00\t1.02\tcry\n")
    assert "stands in for that of south" in str(run(*study))
    with pytest.raises(cryproc.UsageError, match=r"south.*cry"):
        run(cohort / "south", store.with_name("alone"))


def test_duplicates_are_flagged_and_share_a_fold(study):
    cohort, store = study
    for extension in ("wav", "lab"):
        shutil.copy(cohort / f"north/r0.{extension}", cohort / f"north/z.{extension}")
    run(*study)
    assert table(store, "recordings").duplicate_of.tolist() == ["", "", "", "north/r0", "", "", ""]
    assert table(store, "metrics").query("level == 'site'").infants.tolist() == [3]


@pytest.mark.parametrize("site", ["north", "south"])
def test_a_missing_chunk_that_a_run_needs_is_recomputed(study, site):
    cohort, store = study
    (store / f"features/cry/{site}/r1.zarr/mfcc/0.0").unlink()
    changed = QUICK | {"hmm": {"states": 1, "gaussians": 2}}
    assert computed(run(*study, config=changed))["features"] == 1
    run(cohort, store.with_name("clean"), config=changed)
    assert differences(store, store.with_name("clean"), without=("model-history/",)) == []


def test_a_second_run_is_refused_while_the_first_holds_the_store(study):
    with Lock(Files(Location.parse(study[1]))), pytest.raises(StoreError, match="another run is using"):
        run(*study)


@pytest.mark.parametrize("writes", [3, 40, 110, 160, 260])
def test_a_full_disk_gives_a_clear_error_and_the_next_run_finishes(finished, tmp_path, monkeypatch, writes):
    left, create = [writes], files._in_folder

    def filling(action, path):
        left[0] -= 1
        if left[0] < 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return create(action, path)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match=r"No space left.*finished work is kept"):
        patch.setattr(files, "_in_folder", filling)
        run(finished[0], tmp_path)
    run(finished[0], tmp_path)
    assert differences(tmp_path, finished[1]) == []


def test_denied_access_and_a_missing_bucket_are_clear_errors_without_the_key(finished, s3, monkeypatch):
    monkeypatch.setenv("WRONG_ACCESS_KEY_ID", "someone")
    monkeypatch.setenv("WRONG_SECRET_ACCESS_KEY", "hunter2hunter2")
    with pytest.raises(StoreError, match="cannot read the store") as caught:
        run(finished[0], f"{s3}/store", config={"store": {"key_variables": "WRONG"}})
    assert "hunter2" not in str(caught.value)
    with pytest.raises(StoreError, match="bucket does not exist"):
        run(finished[0], f"{s3}-absent/store")
