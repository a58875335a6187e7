import shutil

import numpy as np
import pandas as pd
import pytest

import cryproc
from cryproc.io.cohort import discover
from cryproc.io.labels import FORMATS, read_labels, write_labels
from cryproc.io.location import Location
from cryproc.metrics.frames import confusion, figures
from cryproc.query.review.sampling import draw, estimate
from cryproc.query.review.sheet import read_sheet
from cryproc.settings import Settings
from cryproc.timeline import Interval
from tests.query.conftest import run
from tests.support.cohorts import contents, write_recording

CLASSES = "background", "cry"


def true_cries(cohort):
    return [interval for interval in cohort.long.intervals if interval.label == "cry"]


def correct(folder, cohort, clips=None):
    """Put the truth in place of the drafts. Returns the clips."""
    sheet = read_sheet(Location.parse(folder))
    for clip in sheet.clips[:clips]:
        moved = [
            Interval(max(start_s - clip.start_s, 0), min(end_s - clip.start_s, clip.duration_s), label)
            for start_s, end_s, label in true_cries(cohort)
            if clip.recording == "long"
        ]
        inside = [interval for interval in moved if interval.end_s > interval.start_s]
        content = write_labels(inside, sheet.format, duration_s=clip.duration_s, recording="")
        (folder / f"{clip.file}{FORMATS[sheet.format]}").write_bytes(content)
    return sheet.clips[:clips]


def kept(path):
    return read_labels(Location.parse(path), Settings().labels)


@pytest.mark.parametrize("format", ["audacity", "textgrid"])
def test_drafts_are_never_taken_for_labels(cli, own_cohort, tmp_path, format):
    folder, before = tmp_path / "review", contents(own_cohort.audio)
    assert "north: nothing to review" in cli("review", own_cohort.store, "--out", folder, "--format", format)
    (tmp_path / "lax.toml").write_text('[labels]\ntiers = ["cry"]\nmap = { Draft = "background" }\n')
    arguments = "review", own_cohort.store, "--take", folder, "--config", tmp_path / "lax.toml"
    assert "is checked yet" in cli(*arguments, status=2)
    assert contents(own_cohort.audio) == before

    draft = folder / f"south/001-random{FORMATS[format]}"
    draft.write_text(draft.read_text().replace("\tdraft", "\tDone").replace('text = "draft"', 'text = "done"'))
    assert "Took 1 clips" in cli(*arguments)
    clip, file = read_sheet(Location.parse(folder)).clips[0], kept(own_cohort.audio / "south/long.wav.lab")
    assert file.spans == ((clip.start_s, clip.start_s + 15),)
    np.testing.assert_allclose([i[:2] for i in file.intervals], np.add(clip.draft, clip.start_s))


def test_clips_inside_the_input_are_not_recordings(cli, own_cohort):
    def names():
        return [r.name for r in discover(Location.parse(own_cohort.audio), settings=Settings()).recordings]

    before = names()
    cli("review", own_cohort.store, "--out", own_cohort.audio / "review")
    assert names() == before
    assert "not empty" in cli("review", own_cohort.store, "--out", own_cohort.audio / "south", status=2)


def test_corrections_gather_over_rounds_and_feed_the_next_run(cli, own_cohort, tmp_path):
    before, clips = contents(own_cohort.audio), []
    recorded = cryproc.open_store(own_cohort.store).table("sites")["recorded_minutes"].tolist()
    for folder in (tmp_path / "first", tmp_path / "second"):
        cli("review", own_cohort.store, "--out", folder, "--minutes", 1)
        clips += correct(folder, own_cohort)
        cli("review", own_cohort.store, "--take", folder)
    assert len({(clip.recording, clip.start_s) for clip in clips}) == 8
    taken = contents(own_cohort.audio)
    cli("review", own_cohort.store, "--take", tmp_path / "first")
    assert contents(own_cohort.audio) == taken
    assert taken.items() > before.items()

    file = kept(own_cohort.audio / "south/long.wav.lab")
    assert [span[0] for span in file.spans] == sorted(clip.start_s for clip in clips if clip.recording == "long")
    counts = confusion(true_cries(own_cohort), file.intervals, CLASSES, file.spans)
    assert figures(counts, 1)["f1"] > 0.995

    run(own_cohort, measures=False, adapt=False)
    store = cryproc.open_store(own_cohort.store)
    assert store.table("recordings", recording="long")["labelled"].all()
    assert '"origin": "labels"' in (own_cohort.store / "models/cry/south/training.json").read_text()
    assert store.table("sites")["recorded_minutes"].tolist() == recorded


def test_a_sample_of_everything_gives_the_true_accuracy(cli, own_cohort, tmp_path):
    found = kept(own_cohort.store / "annotations/cry/south/long.lab").intervals
    true_f1 = float(figures(confusion(true_cries(own_cohort), found, CLASSES, [(0, 120)]), 1)["f1"])
    cli("review", own_cohort.store, "--out", folder := tmp_path / "review", "--minutes", 10)
    correct(folder, own_cohort, 1)
    assert "south: unknown until" in cli("review", own_cohort.store, "--take", folder)
    correct(folder, own_cohort)
    assert f"south: F1 {true_f1:.2f} ± 0.00" in cli("review", own_cohort.store, "--take", folder)
    assert pd.read_csv(folder / "accuracy.csv")["f1"][0] == pytest.approx(true_f1, abs=0.003)

    (folder / "south/003-random.txt").unlink()
    cli("review", own_cohort.store, "--take", folder)
    strata = [clip.stratum for clip in read_sheet(Location.parse(folder)).clips]
    assert pd.read_csv(folder / "accuracy.csv")["clips"][0] == 1 + strata.count("quiet")


def test_the_weighted_sample_finds_the_accuracy_of_a_site_where_crying_is_rare():
    rng = np.random.default_rng(0)
    crying = rng.random(3000) < 0.05
    hits, false = (crying * rng.integers(0, most, 3000) for most in (800, 200))
    missed = rng.integers(0, 100, 3000) * (rng.random(3000) < 0.3)
    counts = np.stack([1500 - hits - false - missed, false, missed, hits], axis=1).reshape(-1, 2, 2)
    rows = []
    for _ in range(300):
        drawn = draw(crying, 40, rng)
        rows.append(estimate([((crying == kind).sum(), counts[drawn[crying[drawn] == kind]]) for kind in (0, 1)]))
    estimates = pd.DataFrame(rows)
    assert estimates["f1"].mean() == pytest.approx(figures(counts.sum(axis=0), 1)["f1"], abs=0.015)
    assert estimates["f1_se"].mean() == pytest.approx(estimates["f1"].std(), rel=0.15)


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda audio, clip: clip.write_text("1\t2\tcyr\n"), 'unknown label "cyr"'),
        (lambda audio, clip: clip.write_text("1\t200\tcry\n"), "the audio ends at"),
        (lambda audio, clip: clip.write_text("1\t1\tcry\n"), "no length"),
        (lambda audio, clip: clip.write_text("ask about this one"), "not a label file"),
        (lambda audio, clip: (clip.parents[1] / "review.json").write_text("{}"), "damaged"),
        (lambda audio, clip: write_recording(audio / "south/long.wav", 9), "has changed"),
        (lambda audio, clip: (audio / "south/long.wav.lab").write_text("1\t2\tcry\n"), "labels of your own"),
    ],
)
def test_nothing_is_taken_while_anything_is_wrong(cli, own_cohort, tmp_path, mishap, message):
    cli("review", own_cohort.store, "--out", folder := tmp_path / "review", "--minutes", 1)
    correct(folder, own_cohort)
    mishap(own_cohort.audio, folder / "south/001-random.txt")
    before = contents(own_cohort.audio)
    assert message in cli("review", own_cohort.store, "--take", folder, status=2)
    assert contents(own_cohort.audio) == before


def test_labels_go_elsewhere_on_request_and_not_to_removed_recordings(cli, own_cohort, tmp_path):
    cli("review", own_cohort.store, "--out", folder := tmp_path / "review")
    correct(folder, own_cohort)
    cli("remove", own_cohort.store, "--recording", "quiet")
    before = contents(own_cohort.audio)
    shutil.move(folder, tmp_path / "returned")
    cli("review", own_cohort.store, "--take", tmp_path / "returned", "--out", tmp_path / "labels")
    assert list(contents(tmp_path / "labels")) == ["south/long.lab"]
    assert contents(own_cohort.audio) == before
