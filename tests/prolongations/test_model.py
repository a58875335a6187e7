import json

import numpy as np
import pytest

from cryproc.errors import TrainingError
from cryproc.features.prolongations import RATE_HZ
from cryproc.models.prolongations.evidence import is_hit
from cryproc.models.prolongations.model import ProlongationModel
from cryproc.settings import Settings
from cryproc.timeline import Interval
from tests.prolongations.speech import CLASSES, FEATURES, example, held, utterance

SETTINGS = Settings()


def fit(examples, settings=SETTINGS):
    return ProlongationModel.fit(examples, task="prolongations", classes=CLASSES, start=None, settings=settings)


def find(model, samples, settings=SETTINGS):
    scores = model.score(FEATURES.frames(samples), settings)
    assert all(np.isfinite(track).all() for track in scores.values())
    return model.decode({name: track.astype(np.float16) for name, track in scores.items()}, FEATURES.hop_s, settings)


@pytest.fixture(scope="module")
def examples():
    rng = np.random.default_rng(0)
    return [example(*utterance(rng, label), str(n)) for n, label in enumerate(["s", "sh"] * 5 + [None] * 2)]


@pytest.fixture(scope="module")
def model(examples):
    return fit(examples)


@pytest.fixture(scope="module")
def unheard():
    rng = np.random.default_rng(1)
    return [utterance(rng, label) for label in ["s", "sh", None] * 6]


def assert_finds(model, unheard, tolerance_s):
    for samples, truth in unheard:
        found = find(model, samples)
        assert [segment.label for segment in found] == [interval.label for interval in truth]
        for segment, interval in zip(found, truth, strict=True):
            assert segment[:2] == pytest.approx(interval[:2], abs=tolerance_s)
            assert 0.5 < segment.confidence < 1


def test_five_examples_of_each_sound_give_names_times_and_none(model, unheard):
    assert_finds(model, unheard, 0.2)


@pytest.mark.parametrize("empty_recordings", [0, 3])
def test_examples_that_hold_only_the_sound_are_enough(unheard, empty_recordings):
    rng = np.random.default_rng(2)
    bare = [example(held(rng, label, 1), [Interval(0, 2, label)], "one speaker") for label in ["s", "sh"] * 5]
    nothing = [example(*utterance(rng), "another") for _ in range(empty_recordings)]
    assert_finds(fit(bare + nothing), unheard, 0.25)


def test_whole_utterances_labelled_against_empty_ones_still_find_the_sound(unheard):
    rng = np.random.default_rng(3)
    loose = [
        example(utterance(rng, label)[0], [Interval(0, 9, label)] if label else [], str(n))
        for n, label in enumerate(["s", "sh", None, None] * 6)
    ]
    model = fit(loose)
    for samples, truth in unheard:
        for interval in truth:
            middle_s = (interval.start_s + interval.end_s) / 2
            assert [each.label for each in find(model, samples) if each[0] < middle_s < each[1]] == [interval.label]


def test_the_papers_configuration_hits(examples, unheard):
    paper = {"vectors": "mfcc", "transition_smoothing": 0, "neighbour_smoothing": 0, "refine_labels": False}
    settings = Settings(prolongations=paper | {"codebook_size": 38, "states": 8})
    model = fit(examples, settings)
    assert model.trained.codebook.shape == (38, 20)
    tests = [(FEATURES.frames(samples), truth[0]) for samples, truth in unheard if truth]
    assert all(is_hit(model.score(frames, settings), truth, frames.hop_s) for frames, truth in tests)


@pytest.mark.parametrize("length", [0, 1, 600, 30 * RATE_HZ])
@pytest.mark.parametrize("level", [0, 0.01])
def test_silence_and_steady_noise_hold_no_prolongation(model, length, level):
    assert find(model, np.random.default_rng(0).normal(0, level, length)) == []


def test_the_gain_does_not_matter(model, unheard):
    samples, _ = unheard[0]
    (loud,), (quiet,) = find(model, samples), find(model, samples / 30)
    assert quiet[:2] == pytest.approx(loud[:2], abs=0.05)


def test_a_chunk_with_its_context_scores_as_the_whole_does(model, unheard):
    frames = FEATURES.frames(np.concatenate([samples for samples, _ in unheard]))
    context = round(model.context_s / frames.hop_s)
    part = model.score(frames.cut(1000 - context, 1500 + context), SETTINGS)
    for name, track in model.score(frames, SETTINGS).items():
        np.testing.assert_allclose(part[name][context:-context], track[1000:1500], atol=1e-4)


@pytest.mark.parametrize("change", [{"threshold_scale": 100}, {"min_duration_s": 3}])
def test_decoding_settings_act_on_a_trained_model(model, unheard, change):
    assert find(model, unheard[0][0], Settings(prolongations=change)) == []


def test_a_restored_model_keeps_its_own_settings(model, unheard):
    arrays, details = model.export()
    restored = ProlongationModel.restore(arrays, json.loads(json.dumps(details)), task=model.task, classes=CLASSES)
    other = Settings(prolongations={"vectors": "mfcc", "window_symbols": 3})
    assert find(restored, unheard[0][0], other) == find(model, unheard[0][0]) != []


def test_training_is_repeatable_and_quiet(model, examples, caplog):
    arrays, details = fit(examples).export()
    np.testing.assert_equal((arrays, details), model.export())
    assert not caplog.records


def test_a_label_without_examples_is_named(examples):
    with pytest.raises(TrainingError, match=r"'sh' covers 0\.00 s"):
        fit(examples[::2])


def test_labelled_digital_silence_gives_a_finite_model_that_finds_nothing():
    silent = [example(np.zeros(RATE_HZ), [Interval(0, 1, label)], label) for label in CLASSES[1:]]
    assert find(fit(silent), np.zeros(RATE_HZ)) == []
