import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.measures.definitions import MELODIES
from cryproc.measures.melody import describe_contour
from cryproc.settings.measures import MeasureSettings
from cryproc.synth.cry import Infant, expiration
from cryproc.synth.room import reverberate
from tests.measures.signals import contour, harmonics, hiss, in_context, measure_padded, unit_of


def test_statistics_of_a_known_contour():
    f0_hz = contour(400, 600, 350)
    unit = unit_of(harmonics(f0_hz))
    for name, expected, tolerance in [
        ("f0_mean_hz", f0_hz.mean(), 0.005),
        ("f0_median_hz", np.median(f0_hz), 0.005),
        ("f0_max_hz", 600, 0.015),
        ("f0_min_hz", 350, 0.05),
        ("f0_range_hz", 250, 0.1),
        ("f0_sd_hz", f0_hz.std(), 0.03),
        ("f0_onset_hz", 400, 0.03),
        ("f0_offset_hz", 350, 0.04),
    ]:
        assert unit[name] == pytest.approx(expected, rel=tolerance), name


SHAPES = [
    ((450, 465, 445), "flat", 0),
    ((400, 560), "rising", 0),
    ((560, 400), "falling", 0),
    ((400, 560, 380), "rising-falling", 1),
    ((560, 400, 540), "falling-rising", 0),
    ((400, 550, 410, 560, 420, 540, 390), "complex", 3),
]


@pytest.mark.parametrize(("knots_hz", "melody", "arcs"), SHAPES)
def test_melody(knots_hz, melody, arcs):
    unit = unit_of(harmonics(contour(*knots_hz)), noise_db=-15)
    assert (unit["melody"], unit["melody_arcs"]) == (melody, arcs)


def test_the_declared_melodies_are_those_produced():
    assert {melody for _, melody, _ in SHAPES} == set(MELODIES)


def test_the_least_move_is_a_setting():
    samples = in_context(harmonics(contour(400, 560)))
    assert measure_padded(samples, settings=MeasureSettings(melody_semitones=8)).units[0]["melody"] == "flat"


@pytest.mark.parametrize("amplitudes", [(0, 1, 1, 0.6), (0.15, 1, 0.3, 0.2), (0.1, 0.3, 1, 0.2)])
def test_a_weak_or_missing_fundamental_causes_no_octave_error(amplitudes):
    unit = unit_of(harmonics(contour(430, 470), amplitudes), noise_db=-25)
    assert 420 < unit["f0_min_hz"] < unit["f0_max_hz"] < 480


@pytest.mark.parametrize("ratio", [2.5, 3, 4])
def test_a_short_leap_into_hyperphonation_is_followed(ratio):
    f0_hz = contour(450, 460)
    f0_hz[6400:9600] *= ratio
    unit = unit_of(harmonics(f0_hz), noise_db=-25)
    assert unit["f0_max_hz"] == pytest.approx(455 * ratio, rel=0.01)
    assert unit["hyperphonation_share"] == pytest.approx(0.2, abs=0.02)
    assert unit["phonation_share"] == pytest.approx(0.8, abs=0.02)
    assert unit["melody"] == "flat"


def test_period_doubling_leaves_the_spread_alone():
    f0_hz = contour(440, 460)
    sound = harmonics(f0_hz)
    sound[5000:9000] += 0.5 * harmonics(f0_hz / 2, (1, 0, 1))[5000:9000]
    measured = measure_padded(in_context(sound))
    assert np.nanmin(measured.contour.f0_hz) < 230
    assert measured.units[0]["f0_range_hz"] < 25
    assert measured.units[0]["f0_mean_hz"] == pytest.approx(450, rel=0.01)


def test_turbulence_is_dysphonation_but_a_gap_is_not():
    sound = np.concatenate([harmonics(contour(450, 450, duration_s=0.6)), hiss(6400), np.zeros(4000)])
    unit = unit_of(sound, noise_db=-20)
    assert (unit["phonation_share"], unit["dysphonation_share"]) == pytest.approx((0.6, 0.4), abs=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_synthetic_cries_in_a_noisy_room(seed):
    rng = np.random.default_rng(seed)
    cry = expiration(rng, Infant(f0_hz=(420, 520, 1300)[seed % 3], hoarseness=0.1), duration_s=1, rate_hz=16000)
    room = reverberate(rng, np.float32(in_context(cry.samples / cry.samples.std())), reverb_s=0.4, rate_hz=16000)
    unit = measure_padded(room + hiss(len(room), level_db=-10)).units[0]
    assert unit["f0_median_hz"] == pytest.approx(np.median(cry.f0_hz), rel=0.02)


def test_rumble_and_an_offset_do_not_disturb_the_pitch():
    samples = in_context(harmonics(contour(450, 450)))
    unit = measure_padded(samples + 5 + 3 * np.sin(2 * np.pi * 10 / 16000 * np.arange(len(samples)))).units[0]
    assert unit["f0_median_hz"] == pytest.approx(450, rel=0.002)
    assert unit["intensity_db"] == pytest.approx(0, abs=0.3)


def test_a_loud_bang_does_not_silence_the_cry_beside_it():
    sound = np.concatenate([hiss(1600, level_db=40), harmonics(contour(450, 450))])
    assert np.isfinite(measure_padded(in_context(sound)).contour.f0_hz[20:]).all()


def test_extremes_are_those_of_a_running_median():
    f0_hz = np.float32(450 + hiss(200, level_db=15))
    steady = scipy.ndimage.median_filter(f0_hz, 5)[2:-2]
    described = describe_contour(f0_hz, melody_semitones=2)
    assert (described["f0_min_hz"], described["f0_max_hz"]) == (steady.min(), steady.max())


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(150, 2000), min_size=3, max_size=40))
def test_any_contour_keeps_its_statistics_in_order(values):
    described = describe_contour(np.float32(values), melody_semitones=2)
    for name in ("f0_mean_hz", "f0_median_hz"):
        assert min(values) - 0.01 <= described["f0_min_hz"] <= described[name] <= described["f0_max_hz"]
    assert described["f0_max_hz"] <= max(values) + 0.01
