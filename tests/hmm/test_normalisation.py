"""Deltas, and the statistics behind per-file normalisation."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import savgol_filter

from cryproc.features.base import add_sums
from cryproc.features.deltas import deltas
from cryproc.features.normalisation import mean_and_deviation, noise_floor, summarise
from cryproc.models.hmm.observations import Recipe
from tests.hmm.scenes import FEATURES, examples, made


@pytest.mark.parametrize("frames", [1, 2, 50])
def test_deltas_equal_the_savitzky_golay_slope(frames):
    tracks = np.random.default_rng(0).normal(size=(4, frames)).astype(np.float32)
    np.testing.assert_allclose(deltas(tracks, reach=3), savgol_filter(tracks, 7, 1, deriv=1, mode="nearest"), atol=1e-6)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 2400))
def test_chunks_add_up_to_the_whole_through_json(cut):
    frames = examples(0, 1)[0].frames
    parts = (summarise(part.variables) for part in (frames.cut(0, cut), frames.cut(cut, len(frames))))
    total = add_sums(json.loads(json.dumps({name: sums.tolist() for name, sums in part.items()})) for part in parts)
    assert total.keys() == frames.sums.keys()
    for name, values in total.items():
        np.testing.assert_allclose(values, frames.sums[name])


def test_standard_normalisation_is_the_papers():
    rows = Recipe(("mfcc", "f0", "aperiodicity"), "standard").tracks(examples(0, 1)[0].frames)
    assert len(rows) == 15
    np.testing.assert_allclose(rows.mean(axis=1), 0, atol=1e-4)
    np.testing.assert_allclose(rows.std(axis=1), 1, atol=1e-4)


def test_the_floor_barely_moves_with_the_share_of_crying_as_the_mean_does():
    whole = examples(0, 1, cry_share=0.6, speech_per_minute=0, alarms_per_minute=0)[0]
    quiet = summarise({name: values[whole.classes == 0] for name, values in whole.frames.variables.items()})
    night = add_sums([whole.frames.sums, *[quiet] * 100])
    floor_moves = np.linalg.norm(noise_floor(night) - noise_floor(whole.frames.sums))
    mean_moves = np.linalg.norm(mean_and_deviation(night, "mfcc")[0] - mean_and_deviation(whole.frames.sums, "mfcc")[0])
    assert floor_moves < mean_moves / 10


def test_digital_silence_is_not_the_floor():
    samples = made(0).samples
    padded = FEATURES.frames(np.pad(samples, (0, 2 * len(samples))))
    np.testing.assert_allclose(noise_floor(padded.sums), noise_floor(FEATURES.frames(samples).sums), atol=0.5)
