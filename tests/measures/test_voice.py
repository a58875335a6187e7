import math

import numpy as np
import parselmouth
import pytest
import soxr
from parselmouth.praat import call

from tests.measures.signals import contour, harmonics, hiss, in_context, measure_padded, pulses, unit_of, vowel


def local_percent(values):
    return 100 * np.abs(np.diff(values)).mean() / values.mean()


@pytest.mark.parametrize("spread", [0.003, 0.01, 0.02])
def test_jitter_is_that_of_the_periods(spread):
    periods = 36.3 * (1 + spread * hiss(400))
    assert unit_of(pulses(periods, np.ones(400)))["jitter_percent"] == pytest.approx(local_percent(periods), rel=0.05)


@pytest.mark.parametrize("spread", [0.02, 0.08])
def test_shimmer_is_that_of_the_amplitudes(spread):
    amplitudes = 1 + spread * hiss(400)
    unit = unit_of(pulses(np.full(400, 36.3), amplitudes))
    assert unit["shimmer_percent"] == pytest.approx(local_percent(amplitudes), rel=0.05)
    assert unit["jitter_percent"] < 0.1


@pytest.mark.parametrize("f0_hz", [300, 470, 1400])
@pytest.mark.parametrize("hnr_db", [10, 20, 30])
def test_harmonicity_is_that_of_the_mixture(f0_hz, hnr_db):
    unit = unit_of(harmonics(contour(f0_hz, f0_hz)), noise_db=-hnr_db)
    assert unit["hnr_db"] == pytest.approx(hnr_db, abs=1.5)


def test_voice_quality_agrees_with_praat():
    sound = pulses(35 * (1 + 0.008 * hiss(450)), 1 + 0.05 * hiss(450, seed=2))
    sound += hiss(len(sound), level_db=-35, seed=3)
    unit, praat = unit_of(sound), parselmouth.Sound(sound, 16000)
    points = call(praat, "To PointProcess (periodic, cc)", 150, 2000)
    limits = (0, 0, 0.0001, 0.02, 1.3)
    assert unit["jitter_percent"] == pytest.approx(100 * call(points, "Get jitter (local)", *limits), rel=0.05)
    shimmer = call([praat, points], "Get shimmer (local)", *limits, 1.6)
    assert unit["shimmer_percent"] == pytest.approx(100 * shimmer, rel=0.05)
    assert unit["hnr_db"] == pytest.approx(call(praat.to_harmonicity_cc(), "Get mean", 0, 0), abs=1.5)


@pytest.mark.parametrize("snr_db", [3, 15, 40])
def test_noise_is_measured_and_kept_out_of_the_centroid(snr_db):
    unit = unit_of(harmonics(contour(500, 500), (1, 1, 1)), noise_db=-snr_db)
    assert unit["snr_db"] == pytest.approx(snr_db, abs=1)
    assert unit["spectral_centroid_hz"] == pytest.approx(1000, rel=0.05)


@pytest.mark.parametrize("formants_hz", [(1100, 2100, 3400), (1300, 3000, 5200)])
def test_formants_and_centroid_survive_a_recording_at_8_khz(formants_hz):
    samples = in_context(vowel(formants_hz), noise_db=-50)
    wide = measure_padded(samples).units[0]
    narrow = measure_padded(soxr.resample(soxr.resample(samples, 16000, 8000), 8000, 16000)).units[0]
    for unit in (wide, narrow):
        assert (unit["f1_hz"], unit["f2_hz"]) == pytest.approx(formants_hz[:2], rel=0.08)
    assert narrow["spectral_centroid_hz"] == pytest.approx(wide["spectral_centroid_hz"], rel=0.02)


@pytest.mark.parametrize(("f0_hz", "noise_db"), [(900, -50), (430, -5)])
def test_formants_are_withheld_from_high_or_noisy_cries(f0_hz, noise_db):
    unit = unit_of(vowel((1100, 2100, 3400), f0_hz), noise_db=noise_db)
    assert math.isnan(unit["f1_hz"]) and math.isnan(unit["f2_hz"])
    assert math.isfinite(unit["f0_median_hz"])
