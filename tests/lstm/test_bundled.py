import numpy as np
import pytest
import torch
from scipy.special import logit

from cryproc.errors import UsageError
from cryproc.models.lstm import network
from cryproc.models.lstm.tracks import TRACKS
from cryproc.settings import Settings
from cryproc.store.models import SavedModel
from cryproc.synth import adults, cry, machines
from cryproc.synth.scene import scene
from tests.lstm.sites import FEATURES, HOP_S, SETTINGS, bundled, f1, found, recording, same_weights
from tests.support.data import DATA, needs_data
from training.lstm import corpus


@pytest.fixture(scope="module")
def ward():
    return [recording(seed, speech_per_minute=6, alarms_per_minute=6) for seed in range(3)]


def test_finds_synthetic_cries_among_speech_and_alarms(ward):
    assert f1(bundled(), ward) > 0.93


def test_tells_the_phases_apart(ward):
    assert f1(bundled("phases"), ward, 1) > 0.93
    assert f1(bundled("phases"), ward, 2) > 0.6


@pytest.mark.parametrize("task", ["cry", "phases"])
@pytest.mark.parametrize("source", [adults.speech, machines.alarm, machines.siren, machines.music])
def test_marks_nothing_in_other_sounds(task, source):
    rng, model = np.random.default_rng(5), bundled(task)
    assert not any(found(model, FEATURES.frames(source(rng, duration_s=5, rate_hz=16000))) for _ in range(3))


def test_the_speech_track_follows_speech():
    talk = FEATURES.frames(adults.speech(np.random.default_rng(0), duration_s=5, rate_hz=16000))
    crying = recording(0, 10, speech_per_minute=0)[0]
    assert bundled().score(talk, SETTINGS)["speech"].mean() > 0.6
    assert bundled().score(crying, SETTINGS)["speech"].max() < 0.1


def test_only_a_cry_with_nothing_over_it_is_prominent():
    rng = np.random.default_rng(0)
    samples = cry.bout(rng, cry.Infant(), duration_s=6, rate_hz=16000)[0]
    talk = adults.speech(rng, duration_s=6, rate_hz=16000)
    clear, covered = (found(bundled(), FEATURES.frames(samples + gain * talk)) for gain in (0, 1))
    assert np.mean([one.prominent for one in clear]) > 0.7 > 0.3 > np.mean([one.prominent for one in covered])


@pytest.mark.parametrize("gain", [10**-1.5, 32768])
def test_the_level_does_not_matter(gain):
    samples = scene(np.random.default_rng(0), duration_s=15).samples
    plain, scaled = (bundled().score(FEATURES.frames(samples * g), SETTINGS)["cry"] for g in (1, gain))
    assert np.mean((plain > 0.5) != (scaled > 0.5)) < 0.005


def test_a_clip_that_is_all_cry_is_all_marked():
    unit = cry.expiration(np.random.default_rng(0), cry.Infant(), duration_s=3, rate_hz=16000)
    assert sum(one.end_s - one.start_s for one in found(bundled(), FEATURES.frames(unit.samples))) > 2.85


@pytest.mark.parametrize("length", [64, 200, 3400, 160_000])
@pytest.mark.parametrize("level", [0, 1e-6, 0.1])
def test_silence_and_noise_of_any_length_hold_nothing(length, level):
    frames = FEATURES.frames(np.random.default_rng(0).normal(0, level, length))
    scores = bundled().score(frames, SETTINGS)
    assert all(scores[name].shape == (len(frames),) and np.isfinite(scores[name]).all() for name in TRACKS)
    assert found(bundled(), frames) == found(bundled("phases"), frames) == []


def test_a_chunk_with_its_context_scores_as_the_whole_does():
    frames, model = recording(0, 120)[0], bundled()
    context, start, stop = round(model.context_s / HOP_S), 2400, 7200
    chunk = model.score(frames.cut(start - context, stop + context), SETTINGS)["cry"][context:-context]
    np.testing.assert_allclose(chunk, model.score(frames, SETTINGS)["cry"][start:stop], atol=1e-3)


def test_a_saved_model_is_small_and_comes_back_the_same():
    saved = SavedModel.of(bundled(), "lstm", SETTINGS)
    assert len(saved.weights) < 2_000_000 and same_weights(saved.load(), bundled())


def test_weights_of_another_shape_are_refused():
    saved = SavedModel.of(bundled(), "lstm", SETTINGS)
    with pytest.raises(UsageError, match="damaged"):
        SavedModel(saved.manifest, saved.weights.replace(b"output.bias", b"output.bent")).load()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_an_absent_gpu_names_the_setting(ward):
    with pytest.raises(UsageError, match=r"lstm\.device"):
        bundled().score(ward[0][0], Settings(lstm={"device": "cuda"}))


@needs_data
def test_finds_real_cries():
    paths = sorted(DATA.glob("cries/dev/*.flac"))
    clips = [(FEATURES.frames(corpus.read(p, 16000)), corpus.intervals(p.with_suffix(".lab"))) for p in paths]
    assert f1(bundled(), clips) > 0.92


def test_slabs_give_what_one_pass_over_the_whole_gives(monkeypatch):
    rng = np.random.default_rng(0)
    log_mel = rng.normal(-60, 5, (3000, 64)) + rng.normal(0, 25, (30, 1)).repeat(100, axis=0)
    built = network.build(bundled().weights)
    whole = network.probabilities(built, log_mel)
    monkeypatch.setattr(network, "_SLAB", 256)
    np.testing.assert_allclose(logit(network.probabilities(built, log_mel)), logit(whole), atol=1e-3)
