"""The fast HMM against hmmlearn's own GMMHMM."""

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM

from cryproc.models.hmm.baum_welch import MixtureHmm
from cryproc.models.hmm.chain import Chain, log_likelihoods
from cryproc.models.hmm.network import Network

LENGTHS = [700, 1, 80, 2, 1500, 217]


def random_chain(rng, states=3, gaussians=4, features=5):
    return Chain(
        rng.dirichlet(np.full(states, 5)),
        rng.dirichlet(np.full(states, 5), states),
        rng.dirichlet(np.full(gaussians, 5), states),
        rng.normal(size=(states, gaussians, features)),
        rng.uniform(0.3, 1.5, (states, gaussians, features)),
    )


def reference(chain):
    hmm = GMMHMM(*chain.weights.shape, n_iter=1, init_params="", random_state=0)
    hmm.startprob_, hmm.transmat_, hmm.weights_ = chain.start.copy(), chain.transitions.copy(), chain.weights.copy()
    hmm.means_, hmm.covars_ = chain.means.copy(), chain.variances.copy()
    return hmm


@pytest.fixture
def chain():
    return random_chain(np.random.default_rng(0))


@pytest.fixture
def rows(chain):
    return reference(chain).sample(sum(LENGTHS))[0]


def test_likelihood_equals_gmmhmm(chain, rows):
    fast = MixtureHmm()
    fast.chain_ = chain
    assert fast.score(rows, LENGTHS) == pytest.approx(reference(chain).score(rows, LENGTHS), rel=1e-6)


def test_an_iteration_equals_gmmhmm(chain, rows):
    fast = MixtureHmm(n_iter=1, prior_frames=0)
    fast.chain_ = chain
    fast.fit(rows, LENGTHS)
    slow = reference(chain).fit(rows, LENGTHS)

    assert fast.monitor_.history[-1] == pytest.approx(slow.monitor_.history[-1], rel=1e-6)
    for name in ("startprob_", "transmat_", "weights_", "means_"):
        np.testing.assert_allclose(getattr(fast, name), getattr(slow, name), atol=1e-4)
    # GMMHMM takes its variances about the previous means.
    np.testing.assert_allclose(fast.covars_ + (fast.means_ - chain.means) ** 2, slow.covars_, atol=1e-4)


def test_the_joined_network_decodes_as_gmmhmm(chain, rows):
    chains = (chain, random_chain(np.random.default_rng(1), states=2))
    rows = np.vstack([rows[:300], reference(chains[1]).sample(200)[0], rows[300:400]])
    network = Network(chains, np.array([0.7, 0.3]), penalty=-1.0)
    mixtures = (np.concatenate([getattr(one, name) for one in chains]) for name in ("weights", "means", "variances"))
    slow = reference(Chain(network.start, network.transitions, *mixtures))

    log_states = log_likelihoods(chains, rows)
    np.testing.assert_array_equal(network.viterbi(log_states), slow.predict(rows) >= 3)
    np.testing.assert_allclose(network.posteriors(log_states).T, slow.predict_proba(rows), atol=1e-4)


def test_a_change_of_class_costs_the_penalty_and_the_prior(chain):
    transitions = Network((chain, chain), np.array([0.75, 0.25]), penalty=-2.0).transitions
    np.testing.assert_allclose(transitions.sum(axis=1), 1)
    leaving, staying = transitions[:3, 3:].sum(axis=1), transitions[:3, :3].sum(axis=1)
    np.testing.assert_allclose(leaving / staying, 0.25 * np.exp(-2))


def test_training_from_kmeans_nears_the_true_model(chain, rows):
    hmm = MixtureHmm(3, 4, n_iter=25).fit(rows, LENGTHS)
    history = list(hmm.monitor_.history)
    assert len(history) == 25
    assert history[0] < history[5] < history[-1]
    assert history[-1] / len(rows) > reference(chain).score(rows, LENGTHS) / len(rows) - 0.1


@pytest.mark.parametrize("fault", ["identical rows", "constant column", "outlier", "few rows", "one-frame sequences"])
def test_degenerate_rows_give_a_finite_model(rows, fault):
    rows = rows[: 3 if fault == "few rows" else 400].copy()
    if fault == "identical rows":
        rows[:] = 0
    elif fault == "constant column":
        rows[:, 2] = 3
    elif fault == "outlier":
        rows[17] = 1000
    hmm = MixtureHmm(3, 10).fit(rows, [1] * len(rows) if fault == "one-frame sequences" else [len(rows)])

    assert all(np.isfinite(values).all() for values in (hmm.weights_, hmm.means_, hmm.covars_))
    np.testing.assert_allclose(hmm.transmat_.sum(axis=1), 1)
    assert np.isfinite(hmm.score(rows))
