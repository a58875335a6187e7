import numpy as np
import parselmouth
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from cryproc.features.boersma import best_path, find_candidates, mean_power
from cryproc.synth.cry import Infant, bout
from tests.measures.signals import harmonics, hiss

BAND = {"rate_hz": 16000, "min_hz": 150, "max_hz": 2000}


def track(frames, *, hop_s=0.01, **band):
    found = find_candidates(frames, **band)
    return best_path(found.f0_hz, found.strength, found.peak / found.peak.max(), hop_s=hop_s, max_hz=band["max_hz"])


@pytest.mark.parametrize("f0_hz", [150, 233, 450, 777, 1100, 1523, 1890, 2000])
def test_steady_pitch_is_found_across_the_band(f0_hz):
    frames = sliding_window_view(harmonics(np.full(4000, f0_hz)), 320)[::160]
    np.testing.assert_allclose(track(frames, **BAND), f0_hz, rtol=0.004)


def test_long_windows_and_another_band():
    frames = harmonics(np.full(16000, 95.0)).reshape(10, 1600)
    np.testing.assert_allclose(track(frames, hop_s=0.1, rate_hz=16000, min_hz=50, max_hz=500), 95, rtol=0.002)


def test_frames_agree_with_praat():
    samples, _ = bout(np.random.default_rng(3), Infant(hoarseness=0.4), duration_s=6, rate_hz=16000)
    samples = samples + hiss(len(samples), level_db=-40)
    praat = parselmouth.Sound(samples, 16000).to_pitch_ac(0.01, 150, pitch_ceiling=2000)
    starts = np.rint(praat.xs() * 16000).astype(int) - 160
    ours, theirs = track(sliding_window_view(samples, 320)[starts], **BAND), praat.selected_array["frequency"]
    assert 0.3 < np.mean(theirs > 0) < 0.9
    assert np.mean(np.abs(ours - theirs) <= 0.005 * theirs) > 0.97


def test_a_frame_depends_on_neither_its_neighbours_nor_its_scale():
    frames = np.float32(harmonics(np.linspace(300, 900, 320 * 400)) + hiss(320 * 400, level_db=-20)).reshape(-1, 320)
    whole = find_candidates(frames, **BAND)
    for scale in (2.0**-90, 1, 2.0**90):
        part = find_candidates(frames[137:290] * np.float32(scale), **BAND)
        np.testing.assert_allclose(part.f0_hz, whole.f0_hz[137:290], rtol=1e-4)
        np.testing.assert_allclose(part.peak, whole.peak[137:290] * scale, rtol=1e-5)


def test_silence_an_offset_and_hiss_are_unvoiced():
    frames = np.concatenate([np.zeros((5, 320)), np.full((5, 320), 0.3), hiss(32000).reshape(-1, 320)])
    assert not track(frames, **BAND).any()


def test_mean_power_matches_the_candidates_spectra():
    frames = np.float32(hiss(3200)).reshape(-1, 320)
    found = find_candidates(frames, **BAND)
    expected = (found.power * found.peak[:, None] ** 2).mean(axis=0)
    np.testing.assert_allclose(mean_power(frames, rate_hz=16000, min_hz=150), expected, rtol=1e-4)
