import numpy as np
import pytest

from cryproc.errors import TrainingError, UsageError
from cryproc.features.coro import RATE_HZ
from cryproc.metrics.frames import confusion, figures
from cryproc.models.base import Example
from cryproc.models.coro.model import CoroModel
from cryproc.models.coro.training import held_out_likelihood
from cryproc.settings import Settings
from cryproc.store.models import SavedModel, load_bundled
from cryproc.synth.scene import scene
from cryproc.timeline import to_classes

SETTINGS = Settings()
CLASSES = ("background", "cry")


def made(seed, duration_s=60, **options):
    return scene(np.random.default_rng(seed), duration_s=duration_s, rate_hz=RATE_HZ, **options)


def labelled(heard, settings=SETTINGS):
    frames = CoroModel.feature_set(settings).frames(heard.samples)
    return Example(frames, to_classes(heard.intervals, CLASSES, hop_s=frames.hop_s, stop=len(frames)), "infant")


def fit(examples, start=None, settings=SETTINGS):
    return CoroModel.fit(examples, task="cry", classes=CLASSES, start=start, settings=settings)


def find(model, samples, settings=SETTINGS):
    frames = model.feature_set(settings).frames(samples)
    scores = {name: track.astype(np.float16) for name, track in model.score(frames, settings).items()}
    assert all(len(track) == len(frames) and np.isfinite(track).all() for track in scores.values())
    return model.decode(scores, frames.hop_s, settings)


def f1(model, heard, settings=SETTINGS):
    spans = [(0, len(heard.samples) / RATE_HZ)]
    return figures(confusion(heard.intervals, find(model, heard.samples, settings), CLASSES, spans), 1)["f1"]


@pytest.fixture(scope="module")
def bundled():
    return load_bundled("cry", "coro", SETTINGS)


@pytest.mark.parametrize("options", [{}, {"duration_s": 3, "cry_share": 1}, {"duration_s": 300, "cry_share": 0.02}])
def test_cries_are_found_without_labels(bundled, options):
    assert f1(bundled, made(1, **options)) > 0.7


def test_speech_and_alarms_are_not_cry(bundled):
    found = find(bundled, made(2, 120, cry_share=0, speech_per_minute=6, alarms_per_minute=6).samples)
    assert sum(segment.end_s - segment.start_s for segment in found) < 1.2


@pytest.mark.parametrize("length", [1, 401, 10 * RATE_HZ])
@pytest.mark.parametrize("level", [0, 0.1])
def test_silence_and_noise_of_any_length_are_not_cry(bundled, length, level):
    assert find(bundled, np.random.default_rng(0).normal(0, level, length)) == []


def test_scores_are_repeatable_and_nearly_ignore_the_gain(bundled):
    samples = made(3, 30).samples
    found = find(bundled, samples)
    assert find(bundled, samples) == found
    assert figures(confusion(found, find(bundled, samples / 30), CLASSES, [(0, 30)]), 1)["f1"] > 0.93


def test_labels_train_a_model_for_another_front_end():
    settings = Settings(coro={"step_s": 0.1, "pitch_window_s": 0.05, "window_s": 0.3})
    with pytest.raises(UsageError, match="step_s"):
        load_bundled("cry", "coro", settings)
    model = fit([labelled(made(seed, 30), settings) for seed in range(10, 14)], settings=settings)
    assert f1(SavedModel.of(model, "coro", settings).load(), made(1), settings) > 0.75


def test_samples_of_nothing_but_cry_borrow_the_bundled_background(bundled):
    heard = [labelled(made(seed, 4, cry_share=1)) for seed in range(20, 26)]
    cries = [Example(each.frames, np.ones_like(each.classes), each.infant) for each in heard]
    assert f1(fit(cries, bundled), made(1)) > 0.7
    with pytest.raises(TrainingError, match="without cry"):
        fit(cries)


def test_too_little_cry_says_how_much_is_needed(bundled):
    with pytest.raises(TrainingError, match="needs 2 s"):
        fit([labelled(made(4, 10, cry_share=0.1))], bundled)


def test_held_out_likelihood_prefers_more_than_one_gaussian_state():
    examples, settings = [labelled(made(5))], Settings(coro={"hmm_gaussians": 1})
    one, four = (held_out_likelihood(examples, states=states, settings=settings, repeats=2) for states in (1, 4))
    assert four > one
