import librosa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.features import streaming
from cryproc.features.cry import FLOOR_DB, CryFeatures
from cryproc.settings.features import FeatureSettings
from tests.support.cohorts import synthetic

FEATURES = CryFeatures()
RATE = 16000


def unrounded(samples):
    return FEATURES.compute(np.pad(samples, FEATURES.margin))


def librosa_bands_db(samples, bands):
    # librosa centres a 400-sample window in 512; our frame i is centred on sample 200 i + 100.
    power = librosa.feature.melspectrogram(
        y=np.pad(samples, 156), sr=RATE, n_fft=512, win_length=400, hop_length=200, window="hamming", center=False,
        n_mels=bands, fmin=100, fmax=3800, norm=None,
    )  # fmt: skip
    window = librosa.filters.get_window("hamming", 400)
    return librosa.power_to_db(power * 2 / (512 * np.sum(window**2)), amin=1e-14, top_db=None)


def tone(f0_hz, rate_hz=RATE, harmonics=(1, 0.6, 0.3)):
    phase = 2 * np.pi * f0_hz * np.arange(rate_hz) / rate_hz
    return sum(weight * np.sin(k * phase) for k, weight in enumerate(harmonics, 1)).astype(np.float32) / 4


def test_mel_bands_and_mfccs_equal_librosas():
    samples = synthetic(1).samples
    ours = unrounded(samples)
    np.testing.assert_allclose(ours["log_mel"], librosa_bands_db(samples, 64).T, atol=0.01)
    theirs = librosa.feature.mfcc(S=librosa_bands_db(samples, 40), n_mfcc=13)
    np.testing.assert_allclose(ours["mfcc"], theirs.T, atol=0.02)


def test_f0_agrees_with_librosas_yin_on_voiced_frames():
    phase = np.cumsum(2 * np.pi / RATE * (600 + 300 * np.sin(np.linspace(0, 6, 3 * RATE))))
    samples = (np.sin(phase) + 0.8 * np.sin(2 * phase) + 0.3 * np.sin(3 * phase)).astype(np.float32)
    ours = unrounded(samples)
    theirs = librosa.yin(samples[100:], fmin=200, fmax=2000, sr=RATE, frame_length=484, hop_length=200)
    voiced = ours["aperiodicity"] < 0.05
    assert voiced.sum() > 100
    assert np.mean(np.abs(ours["f0_hz"][voiced] / theirs[: len(voiced)][voiced] - 1) < 0.01) > 0.97


@pytest.mark.parametrize("f0_hz", [210, 333.3, 496, 777, 1250, 1900])
@pytest.mark.parametrize("rate_hz", [16000, 44100])
def test_tones_give_their_pitch(f0_hz, rate_hz):
    frames = CryFeatures(FeatureSettings(rate_hz=rate_hz)).frames(tone(f0_hz, rate_hz, (1, 0.3))).cut(3, -3)
    np.testing.assert_allclose(frames["f0_hz"], f0_hz, rtol=0.01)
    assert frames["aperiodicity"].max() < 0.1


def test_noise_is_aperiodic_and_a_sine_has_its_power():
    noise = np.random.default_rng(0).normal(size=RATE).astype(np.float32)
    assert FEATURES.frames(noise)["aperiodicity"].min() > 0.6
    np.testing.assert_allclose(FEATURES.frames(4 * tone(1000, harmonics=(1,)))["energy_db"][3:-3], -3, atol=0.1)


def test_digital_silence_is_finite_and_has_no_pitch():
    frames = FEATURES.frames(np.zeros(1000, np.float32))
    assert len(frames) == 5
    assert (frames["log_mel"] == FLOOR_DB).all()
    assert (frames["f0_hz"] == 0).all()
    assert (frames["aperiodicity"] == 1).all()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 30000), st.integers(1, 60), st.integers(1, 9000))
def test_blocks_equal_whole(length, chunk_frames, block):
    samples = synthetic(1).samples[:length]
    blocks = (samples[start : start + block] for start in range(0, length, block))
    chunks = list(streaming.chunks(FEATURES, blocks, chunk_frames=chunk_frames))
    assert sum(covered for _, covered in chunks) == length
    assert all(len(values["f0_hz"]) == chunk_frames for values, _ in chunks[:-1])
    for name, whole in FEATURES.frames(samples).variables.items():
        joined = np.concatenate([values[name] for values, _ in chunks])
        # A matrix product may round its last bit by the block's shape, which can tip a value over one stored step.
        np.testing.assert_allclose(joined, whole, atol=2 * FEATURES.variables[name].step + 0.25 * (name == "mfcc"))
        assert np.mean(joined != whole) < 0.01


def test_a_span_with_its_lead_equals_that_part_of_the_whole():
    samples, lead = synthetic(1).samples, FEATURES.margin
    values, _ = next(streaming.chunks(FEATURES, [samples[40000 - lead :]], chunk_frames=128, lead=lead))
    np.testing.assert_array_equal(values["f0_hz"], FEATURES.frames(samples)["f0_hz"][200:328])
