import numpy as np
import pytest
import scipy.fft
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.features.prolongations import CENTRES_HZ, FRAME, RATE_HZ
from cryproc.models.prolongations.codebook import encode, neighbour_shares, train_codebook
from cryproc.models.prolongations.discrete import DiscreteHmm, train_hmm
from cryproc.models.prolongations.evidence import is_hit, level_exceeded, stretches
from cryproc.models.prolongations.vectors import describe
from cryproc.settings.prolongations import ProlongationSettings
from cryproc.timeline import Interval
from tests.prolongations.speech import FEATURES


def test_the_front_end_is_the_papers():
    noise = np.random.default_rng(0).normal(0, 1e-3, 4 * FRAME)
    values = FEATURES.compute(np.sin(2 * np.pi * CENTRES_HZ[9] / RATE_HZ * np.arange(4 * FRAME)) + noise)
    mels = 2595 * np.log10(1 + CENTRES_HZ / 700)
    np.testing.assert_allclose(np.diff(mels), mels[0])
    assert values["log_mel"].argmax(axis=1).tolist() == [9] * 4
    np.testing.assert_allclose(values["mfcc"][:, :19], scipy.fft.dct(values["log_mel"], norm="ortho")[:, 1:], atol=1e-9)
    np.testing.assert_allclose(values["mfcc"][:, 19], 0, atol=1e-9)


def test_an_encoders_lead_in_is_not_taken_for_the_noise_floor():
    samples = np.concatenate([np.zeros(2 * FRAME), np.random.default_rng(0).normal(0, 0.01, 2 * RATE_HZ)])
    assert not describe(FEATURES.frames(samples)["log_mel"], ProlongationSettings()).audible.any()


def test_a_rare_sound_gets_its_share_of_the_codebook():
    rng = np.random.default_rng(0)
    common, rare = rng.normal(0, 1, (50_000, 2)), rng.normal(20, 1, (500, 2))
    codebook = train_codebook([common, rare], 32, rng)
    assert not set(encode(common, codebook)) & set(encode(rare, codebook))
    assert len(set(encode(rare, codebook))) >= 2


def test_window_likelihoods_equal_hmmlearns():
    rng = np.random.default_rng(0)
    ours = DiscreteHmm(rng.dirichlet(np.ones(4)), rng.dirichlet(np.ones(4), 4), rng.dirichlet(np.ones(9), 4))
    reference = CategoricalHMM(4, n_features=9)
    reference.startprob_, reference.transmat_, reference.emissionprob_ = ours
    symbols = rng.integers(9, size=40)
    expected = [reference.score(symbols[start : start + 10, None]) for start in range(31)]
    np.testing.assert_allclose(ours.curve(symbols, 10)[5:36], expected)


def test_an_unseen_symbol_is_likelier_the_nearer_it_is_to_a_seen_one():
    neighbours = neighbour_shares(np.array([[0.0], [0.8], [9.0]]), 0.5)
    hmm = train_hmm([np.zeros(50, np.int32)], neighbours, ProlongationSettings(), np.random.default_rng(0))
    seen, near, far = (hmm.curve(np.full(10, symbol), 10)[5] for symbol in range(3))
    assert seen > near > far > -np.inf
    for probabilities in hmm:
        np.testing.assert_allclose(probabilities.sum(axis=-1), 1)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-3, 3), max_size=60))
def test_stretches_are_ordered_and_hold_their_sum(values):
    found = stretches(np.array(values, float))
    edges = [edge for stretch in found for edge in stretch[:2]]
    assert edges == sorted(edges)
    assert bool(found) == any(value > 0 for value in values)
    for start, stop, evidence in found:
        assert evidence == sum(values[start:stop]) > 0
        assert values[start] > 0 < values[stop - 1]


@pytest.mark.parametrize("times", [10, 100])
def test_the_threshold_is_exceeded_about_as_often_as_asked(times):
    seen, fresh = np.random.default_rng(0).exponential(7, (2, 2000, 50))
    counts = [np.sum(fresh[:, n] > level_exceeded(seen[:, n].tolist(), times)) for n in range(50)]
    assert np.mean(counts) == pytest.approx(times, rel=0.2)


@pytest.mark.parametrize(("truth", "hit"), [(Interval(1, 2, "s"), True), (Interval(2, 3, "s"), False)])
def test_a_hit_is_the_highest_likelihood_of_whatever_label(truth, hit):
    curves = {"background": np.array([-9, -9, 0]), "s": np.array([-5, -6, -4]), "sh": np.array([-7, -2, -7])}
    assert is_hit(curves, truth, 1.0) is hit
