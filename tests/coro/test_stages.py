import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.stats import norm

from cryproc.features.coro import RATE_HZ, CoroFeatures
from cryproc.models.coro.clusters import bic, cluster
from cryproc.models.coro.detector import self_train
from cryproc.models.coro.identification import cry_windows, likelihood_ratios
from cryproc.models.coro.merging import merge
from cryproc.models.coro.observations import observe
from cryproc.models.coro.tone_units import tone_units
from cryproc.models.hmm.chain import Chain
from cryproc.settings.coro import CoroSettings

DEFAULT = CoroSettings()
TIME_S = np.arange(4 * RATE_HZ) / RATE_HZ


@pytest.mark.parametrize("floor_db", [-60, -15])
def test_tone_units_end_where_loud_stretches_end(floor_db):
    energy_db = np.tile(np.repeat([floor_db, 0.0], [40, 120]), 3)
    assert tone_units(energy_db, 0.05, DEFAULT) == [slice(0, 160), slice(160, 320), slice(320, 480)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-140, 20), min_size=1, max_size=200))
def test_tone_units_cover_every_frame_and_are_long_enough(levels):
    units = tone_units(np.array(levels), 0.5, DEFAULT)
    assert [frame for unit in units for frame in range(unit.start, unit.stop)] == list(range(len(levels)))
    assert len(units) == 1 or all(unit.stop - unit.start >= 10 for unit in units)


@pytest.mark.parametrize("f0_hz", [120, 496, 1400])
def test_energy_and_pitch_of_a_tone(f0_hz):
    frames = CoroFeatures(CoroSettings(pre_emphasis=0)).frames(np.sin(2 * np.pi * f0_hz * TIME_S)).cut(2, -2)
    np.testing.assert_allclose(frames["energy_db"], -3.01, atol=0.1)
    np.testing.assert_allclose(frames["f0_hz"], f0_hz, rtol=0.005)
    np.testing.assert_allclose(frames["centroid_hz"], f0_hz, rtol=0.02)
    assert frames["purity"].min() > 0.9


@pytest.mark.parametrize("change", [{}, {"step_s": 0.25, "energy_window_s": 0.01}, {"step_s": 0.0101}])
def test_features_in_blocks_equal_the_whole(change):
    features = CoroFeatures(CoroSettings(**change))
    padded = np.random.default_rng(0).normal(size=2 * features.margin + 20 * features.hop).astype(np.float32)
    later = features.stored(padded[7 * features.hop :])
    for name, values in features.stored(padded).items():
        np.testing.assert_array_equal(later[name], values[7:])


def test_a_gliding_pitch_is_a_melody_and_a_beep_is_not():
    def melody(phase):
        return observe(CoroFeatures().frames(np.sin(2 * np.pi * phase)), [slice(0, 80)])[40, -1]

    assert melody(450 * TIME_S) == 0
    assert melody(450 * TIME_S + 10 * np.sin(2 * np.pi * TIME_S)) > 1.5


@pytest.mark.parametrize("count", [1, 3, 7])
def test_bic_finds_the_number_of_clusters(count):
    rng = np.random.default_rng(count)
    truth = np.repeat(np.arange(count), 40)
    vectors = rng.normal(0, 50, (count, 12))[truth] + rng.normal(size=(len(truth), 12))
    labels = cluster(vectors, CoroSettings(min_clusters=1), rng)
    assert len(set(labels)) == len(set(zip(labels, truth, strict=True))) == count


def test_bic_is_the_penalised_gaussian_likelihood():
    errors = np.random.default_rng(0).normal(size=(40, 3))
    likelihood = norm.logpdf(errors, scale=np.sqrt(np.mean(errors**2))).sum() + 10 * np.log(0.25) + 30 * np.log(0.75)
    assert bic(np.array([10, 30]), np.sum(errors**2), 3) == pytest.approx(likelihood - 8 / 2 * np.log(40))


@pytest.mark.parametrize("count", [1, 100])
def test_identical_windows_form_one_cluster(count):
    assert not cluster(np.zeros((count, 4)), DEFAULT, np.random.default_rng(0)).any()


def test_the_ratio_refuses_what_the_cry_model_alone_would_prefer():
    def gaussian(mean, variance):
        return Chain(
            np.ones(1), np.ones((1, 1)), np.ones((1, 1)), np.full((1, 1, 1), mean), np.full((1, 1, 1), variance)
        )

    rows = np.repeat([[0.0], [1.5]], 3, axis=0)
    ratios = likelihood_ratios(gaussian(0.0, 1.0), [gaussian(0.0, 0.1)], rows, length=3, centres=slice(1, None, 3))
    np.testing.assert_allclose(ratios, norm.logpdf([0, 1.5]) - norm.logpdf([0, 1.5], scale=0.1**0.5), rtol=1e-5)
    assert ratios[0] < 0 < ratios[1]


@pytest.mark.parametrize(
    ("ratios", "rule", "expected"),
    [([3, 1, 0, -5], "all", [1, 1, 1, 0]), ([3, 1, 0, -5], "best", [1, 1, 0, 0]), ([3, -3, 0, -5], "all", [0] * 4)],
)
def test_cry_clusters_need_one_that_is_clearly_cry(ratios, rule, expected):
    chosen = cry_windows(np.array([0, 0, 1, 2]), np.array(ratios, float), CoroSettings(cry_clusters=rule))
    assert chosen.tolist() == expected


def test_the_detector_learns_order_in_time_and_corrects_its_teacher():
    rng = np.random.default_rng(0)
    rising = rng.random(600) < 0.4
    slopes = np.where(rising, 1, -1)[:, None, None] * np.linspace(-1, 1, 4)[:, None]
    windows = (slopes + rng.normal(0, 0.3, (600, 4, 2))).astype(np.float32)
    state = torch.get_rng_state()
    probability = self_train(windows, rising ^ (rng.random(600) < 0.15), CoroSettings(attention_heads=2), rng)
    assert np.mean((probability > 0.5) == rising) > 0.98
    assert torch.equal(state, torch.get_rng_state())


def test_merging_bridges_short_gaps_and_then_drops_short_cries():
    probability = np.array([0.9 * (mark == "#") for mark in ".#...#....#....###"])
    found = merge(probability, 0.1, CoroSettings(merge_gap_s=0.3, min_duration_s=0.2))
    np.testing.assert_allclose([segment[:2] for segment in found], [(0.1, 0.6), (1.5, 1.8)])


@pytest.mark.parametrize(
    "change", [{"attention_heads": 3}, {"min_clusters": 30}, {"pitch_min_hz": 400, "pitch_max_hz": 300}]
)
def test_settings_that_contradict_each_other_are_refused(change):
    with pytest.raises(ValidationError, match=next(iter(change))):
        CoroSettings(**change)
