import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cryproc.errors import InputProblems, UsageError
from cryproc.io.audio import write_wav
from cryproc.io.labels import FORMATS, write_labels
from cryproc.io.location import Location
from cryproc.pipeline.evaluate import evaluate
from cryproc.timeline import Interval
from tests.support.cohorts import synthetic, upload, write_recording
from tests.support.data import DATA, needs_data

FIGURES = ["accuracy", "precision", "recall", "f1", "kappa"]


def put(path, *labels, format="lab"):
    path.parent.mkdir(parents=True, exist_ok=True)
    intervals = [Interval(*label, "cry") if len(label) == 2 else Interval(*label) for label in labels]
    path.write_bytes(write_labels(intervals, format, duration_s=10, recording=path.stem))


def silence(path, duration_s=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(write_wav(np.zeros(round(8000 * duration_s), np.float32), 8000))


def row(result, level="overall", **columns):
    rows = result.table[result.table["level"] == level]
    for name, value in columns.items():
        rows = rows[rows[name] == value]
    (found,) = rows.to_dict("records")
    return found


@pytest.fixture
def folders(tmp_path):
    # north/a  truth   |-------|          south/a  truth  (nothing)
    #          found     |-------|                 found  |-|
    put(tmp_path / "truth/north/a.lab", (1, 5))
    put(tmp_path / "found/north/a.lab", (2, 6))
    put(tmp_path / "truth/south/a.lab")
    put(tmp_path / "found/south/a.lab", (0, 1))
    for site in ("north", "south"):
        silence(tmp_path / f"audio/{site}/a.wav")
    return tmp_path / "found", tmp_path / "truth", tmp_path / "audio"


def test_scores_by_recording_site_and_overall(folders):
    found, truth, audio = folders
    result = evaluate(found, truth, audio=audio)
    overall = row(result)
    assert [overall[name] for name in FIGURES[:4]] == pytest.approx([17 / 20, 3 / 5, 3 / 4, 2 / 3])
    assert (overall["scored_s"], overall["event_precision"], overall["onset_bias_s"]) == (20, 0.5, 1)
    assert row(result, "site", site="north")["accuracy"] == 0.8
    assert np.isnan(row(result, "recording", site="south")["recall"])
    assert result.exit_status == 0


def test_the_scored_span_is_never_guessed(folders):
    found, truth, audio = folders
    result = evaluate(found, truth)
    assert np.isnan([row(result)[name] for name in ("accuracy", "kappa", "scored_s")]).all()
    assert row(result)["f1"] == pytest.approx(2 / 3)
    assert "--audio" in repr(result)

    shutil.copy(audio / "north/a.wav", truth / "north")
    result = evaluate(found, truth)
    assert row(result, "site", site="north")["accuracy"] == 0.8
    assert np.isnan(row(result)["accuracy"])


def test_only_time_that_both_annotated_is_scored(tmp_path):
    put(tmp_path / "one.lab", (0, 6, "annotated"), (1, 3))
    put(tmp_path / "other.lab", (2, 9, "annotated"), (2, 3), (7, 8))
    overall = row(evaluate(tmp_path / "other.lab", tmp_path / "one.lab"))
    assert (overall["scored_s"], overall["accuracy"], overall["event_f1"]) == (4, 1, 1)


def test_a_manifest_gives_references_spans_and_infants(folders, tmp_path):
    manifest = tmp_path / "cohort.csv"
    manifest.write_text(
        "path,site,infant,labels,annotated_start_s,annotated_end_s\n"
        "audio/north/a.wav,north,i1,truth/north/a.lab,2,5\n"
        "audio/south/a.wav,south,i2,truth/south/a.lab,1,10\n"
    )
    overall = row(evaluate(folders[0], manifest))
    assert (overall["scored_s"], overall["accuracy"], overall["infants"]) == (12, 1, 2)


def test_a_missing_file_is_reported_and_is_not_nothing_found(folders, cli, tmp_path):
    found, truth, audio = folders
    put(truth / "north/=b.lab", (1, 9))
    put(found / "north/c.lab", (1, 9))
    status, said = cli("evaluate", found, truth, "--audio", audio, "--out", tmp_path / "scores")
    assert status == 3
    assert "north/=b: no found file" in said and "have no reference" in said
    table = pd.read_csv(tmp_path / "scores/evaluation.csv")
    assert table["recall"][0] == 0.75
    assert table.iloc[-1][["recording", "status"]].tolist() == ["'=b", "no found file"]


def test_another_site_does_not_stand_in_for_a_missing_file(folders):
    found, truth, _ = folders
    shutil.rmtree(found / "south")
    assert list(map(str, evaluate(found, truth).unscored)) == ["south/a"]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_same_table(folders, tmp_path, format):
    found, truth, audio = folders
    put(tmp_path / f"other/north/A.wav{FORMATS[format]}", (2, 6), format=format)
    put(tmp_path / f"other/south/a{FORMATS[format]}", (0, 1), format=format)
    assert evaluate(tmp_path / "other", truth, audio=audio).table.equals(evaluate(found, truth, audio=audio).table)


def test_an_empty_audacity_file_found_nothing(folders):
    found, truth, _ = folders
    (found / "north/a.lab").unlink()
    put(found / "north/a.txt")
    assert row(evaluate(found, truth))["recall"] == 0


def test_phases_are_scored_apart_and_together(tmp_path):
    put(tmp_path / "truth/a.txt", (1, 3, "exp_cry"), (3, 4, "insp_cry"))
    put(tmp_path / "found/a.lab", (1, 4, "exp_cry"))
    silence(tmp_path / "truth/a.wav")
    result = evaluate(tmp_path / "found", tmp_path / "truth", task="phases")
    assert [row(result, label=label)["f1"] for label in ("exp_cry", "insp_cry", "all")] == pytest.approx(
        [0.8, 0, 2 / 3]
    )
    assert row(evaluate(tmp_path / "found", tmp_path / "truth"))["f1"] == 1


def test_the_users_own_names_are_the_classes_of_prolongations(tmp_path):
    put(tmp_path / "truth/a.lab", (1, 2, "s"), (4, 5, "f"))
    put(tmp_path / "found/a.lab", (1, 2, "s"), (4, 5, "s"))
    result = evaluate(tmp_path / "found", tmp_path / "truth", task="prolongations")
    assert [row(result, label=label)["event_recall"] for label in ("f", "s", "all")] == [0, 1, 0.5]


def test_bad_labels_and_addresses_name_their_cause(folders, tmp_path):
    found, truth, audio = folders
    with pytest.raises(UsageError, match="no label file"):
        evaluate(tmp_path / "nowhere", truth)
    put(tmp_path / "other/z.lab")
    with pytest.raises(UsageError, match="north/a: no found file"):
        evaluate(tmp_path / "other", truth)
    put(found / "north/a.lab", (2000, 6000))
    with pytest.raises(InputProblems, match=r"a\.lab, line 1: the label ends at 6000"):
        evaluate(found, truth, audio=audio)
    (found / "north/a.lab").write_text("1.5 1e15 cry\n")
    with pytest.raises(InputProblems, match="31 days"):
        evaluate(found, truth)


def test_a_stores_training_data_is_never_pooled_with_the_rest(finished, tmp_path):
    cohort, store = finished
    truth = shutil.copytree(cohort, tmp_path / "truth", ignore=shutil.ignore_patterns("*.wav"))
    put(truth / "south/r0.lab", *synthetic(100).intervals)
    for address in (store, store / "annotations", store / "annotations/cry"):
        result = evaluate(address, truth)
        assert row(result, status="training data")["recordings"] == 3
        assert row(result, status="scored")["scored_s"] == 12
        assert "Fit to training data, which is not accuracy" in repr(result)
    assert row(evaluate(store / "annotations/cry/south", truth / "south"))["f1"] == row(result, status="scored")["f1"]
    assert row(evaluate(store, truth / "north"))["status"] == "training data"
    with pytest.raises(UsageError, match="no annotations for --task phases"):
        evaluate(store, truth, task="phases")


def test_s3_equals_local(folders, s3, cli):
    found, truth, audio = (upload(folder, f"{s3}/{folder.name}") for folder in folders)
    assert evaluate(found, truth, audio=audio).table.equals(evaluate(*folders[:2], audio=folders[2]).table)
    assert cli("evaluate", found, truth, "--out", f"{s3}/scores")[0] == 0
    assert Location.parse(f"{s3}/scores/evaluation.csv").read().startswith(b"level,site,recording")


@needs_data
@pytest.mark.parametrize(("task", "label"), [("cry", "cry"), ("phases", "insp_cry")])
def test_frames_equal_the_independent_scorer(tmp_path, task, label):
    rng = np.random.default_rng(0)
    for number in range(3):
        made = write_recording(tmp_path / f"audio/r{number}.wav", number, duration_s=11.337 + number)
        put(tmp_path / f"truth/r{number}.lab", *made.intervals)
        edges = np.sort(rng.choice(880, (60, 2)), axis=None).reshape(-1, 2) * 0.0125  # Many lie between two frames.
        put(tmp_path / f"found/r{number}.lab", *((start_s, end_s, label) for start_s, end_s in edges))
    audio, truth, found = (tmp_path / name for name in ("audio", "truth", "found"))
    command = [sys.executable, DATA.parent / "tools/score_labs.py", audio, truth, found, "--label", label]
    expected = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    ours = row(evaluate(found, truth, audio=audio, task=task), label=label)
    assert {name: round(ours[name], 4) for name in FIGURES} == expected
