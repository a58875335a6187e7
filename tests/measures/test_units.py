import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.measures.definitions import MEASURES
from cryproc.settings.measures import MeasureSettings
from tests.measures.signals import contour, harmonics, hiss, in_context, measure, measure_padded, unit_of, vowel

NAMES = [declared.name for declared in MEASURES]
NUMBERS = [declared.name for declared in MEASURES if declared.dtype is float]


def test_a_unit_holds_the_declared_measures_and_a_clean_cry_defines_them():
    unit = unit_of(vowel((1100, 2100, 3400)), noise_db=-40)
    assert list(unit) == ["start_s", "end_s", *NAMES]
    assert all(isinstance(unit[declared.name], declared.dtype) for declared in MEASURES)
    assert all(math.isfinite(unit[name]) for name in NUMBERS)


def test_definitions_load_without_numba():
    code = "import sys, cryproc.measures.definitions; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_contour_lies_on_the_recordings_grid_wherever_the_audio_starts():
    samples, late_s = in_context(harmonics(contour(400, 600))), 50_000
    segment = (late_s + 0.402, late_s + 1.6)
    first, second = (
        measure(samples[skip:], segment, None, offset_s=late_s + skip / 16000).contour for skip in (0, 1234)
    )
    assert first.start_s == second.start_s == pytest.approx(late_s + 0.4, abs=1e-6)
    np.testing.assert_allclose(first.f0_hz, second.f0_hz, rtol=1e-4)
    assert len(first.f0_hz) == 120 and np.isnan(first.f0_hz[:8]).all()
    np.testing.assert_allclose(first.f0_hz[12:108], 400 + 2 * np.arange(2, 98), atol=0.5)


def test_expirations_are_found_and_a_gasp_is_not():
    def cry(f0_hz, duration_s):
        return harmonics(contour(f0_hz, f0_hz, duration_s=duration_s))

    sound = np.concatenate([cry(400, 0.8), np.zeros(1600), 0.3 * cry(900, 0.1), np.zeros(3200), 0.5 * cry(500, 0.6)])
    units = measure(in_context(sound, noise_db=-30), (0.5, 2.3), None).units
    np.testing.assert_allclose([(u["start_s"], u["end_s"]) for u in units], [(0.5, 1.3), (1.7, 2.3)], atol=0.021)
    assert [unit["f0_median_hz"] for unit in units] == pytest.approx([400, 500], rel=0.005)


@pytest.mark.parametrize("scale", [1e-30, 1e-3, 32768, 1e30])
def test_only_intensity_depends_on_the_scale(scale):
    samples = in_context(harmonics(contour(400, 520, 380)), noise_db=-30)
    expected, scaled = (measure_padded(samples * factor).units[0] for factor in (1, scale))
    expected["intensity_db"] += 20 * math.log10(scale)
    assert scaled.pop("melody") == expected.pop("melody")
    assert scaled == pytest.approx(expected, rel=1e-3, nan_ok=True)


def test_a_full_scale_sine_is_minus_three_decibels():
    assert unit_of(np.sin(np.arange(16000) * 0.2))["intensity_db"] == pytest.approx(-3.01, abs=0.02)


def test_clipping_keeps_the_pitch():
    unit = unit_of(np.clip(10 * harmonics(contour(420, 480)), -1, 1))
    assert unit["f0_median_hz"] == pytest.approx(450, rel=0.005)


@pytest.mark.parametrize("value", [0, 0.25])
def test_digital_silence_defines_nothing(value):
    measured = measure_padded(np.full(32000, value))
    assert math.isnan(measured.f0_median_hz) and np.isnan(measured.contour.f0_hz).all()
    assert all(math.isnan(measured.units[0][name]) for name in NUMBERS) and measured.units[0]["melody"] == ""
    assert measure(np.full(32000, value), (0.5, 1.5), None).units == []


def test_turbulence_has_a_level_but_no_pitch():
    unit = unit_of(hiss(16000))
    assert unit["dysphonation_share"] == 1 and math.isfinite(unit["intensity_db"])
    assert all(math.isnan(unit[name]) for name in ("f0_mean_hz", "hnr_db", "jitter_percent", "melody_arcs", "f1_hz"))


def test_without_recorded_noise_the_ratio_to_it_is_undefined():
    sound = harmonics(contour(450, 450))
    for unit in measure(sound, (0, 1), [(0, 1)]).units[0], measure_padded(np.pad(sound, 8000)).units[0]:
        assert math.isnan(unit["snr_db"]) and math.isfinite(unit["spectral_centroid_hz"])


def test_a_long_segment_keeps_its_quiet_end():
    cry = np.pad(harmonics(contour(400, 500, 400)), (0, 8000))
    sound = np.concatenate([np.tile(cry, 20), 0.01 * np.tile(cry, 20)])
    units = measure(sound, (0, 60), None).units
    assert len(units) >= 38
    assert units[-1]["f0_median_hz"] == pytest.approx(450, rel=0.01)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    length=st.integers(0, 6000),
    f0_hz=st.floats(70, 3100),
    offset_s=st.floats(0, 0.05),
    times_s=st.lists(st.floats(0, 0.45), min_size=4, max_size=4).map(sorted),
    known=st.booleans(),
    band=st.sampled_from([(75, 3000), (150, 2000), (400, 600)]),
)
def test_any_length_and_placing_gives_numbers_or_missing_values(length, f0_hz, offset_s, times_s, known, band):
    samples = np.sin(2 * np.pi * f0_hz / 16000 * np.arange(length)) + hiss(length, level_db=-30)
    chosen = MeasureSettings(f0_min_hz=band[0], f0_max_hz=band[1])
    units = [(times_s[1], times_s[2])] if known else None
    measured = measure(samples, (times_s[0], times_s[3]), units, offset_s=offset_s, settings=chosen)
    assert not known or len(measured.units) == 1
    for unit in measured.units:
        assert times_s[0] <= unit["start_s"] <= unit["end_s"] <= times_s[3]
        assert not any(math.isinf(unit[name]) for name in NUMBERS)
        assert not unit["phonation_share"] + unit["hyperphonation_share"] + unit["dysphonation_share"] > 1 + 1e-9
