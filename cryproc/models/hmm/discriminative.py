"""Training the classes against each other: boosted maximum mutual information, by stochastic gradient ascent.

Baum-Welch fits each class on its own, so it spends Gaussians on sounds that nobody would confuse. These steps move
them to where the joined network makes its mistakes.
"""

from dataclasses import replace

import numpy as np

from cryproc.features.base import Floats
from cryproc.models.hmm.chain import VARIANCE_FLOOR, Chain, Doubles, moment_blocks
from cryproc.models.hmm.corpus import Corpus
from cryproc.models.hmm.network import Network
from cryproc.timeline import UNANNOTATED

_MOST_PASSES = 15
"""A small corpus gets fewer steps, since they would only learn it by heart."""
_STRETCHES, _STRETCH_FRAMES = 32, 128
_RATE = 0.05
_ACOUSTIC_SCALE = 0.1
"""Neighbouring frames are far from independent, so each counts for this much."""
_PENALTY = -4.0
_BOOST = 0.3
"""The margin, per frame, by which the true class should win."""
_RULED_OUT = 30.0


def refine(network: Network, corpus: Corpus, rng: np.random.Generator, *, most_steps: int = 200) -> tuple[Chain, ...]:
    """The network's chains, with Gaussians that make the corpus's classes likelier than any other path."""
    steps = min(most_steps, _MOST_PASSES * len(corpus.rows) // (_STRETCHES * _STRETCH_FRAMES))
    scaled = replace(network, penalty=_PENALTY)
    chains, optimisers = network.chains, [_Adam() for _ in network.chains]
    for step in range(steps):
        gradients = _gradients(scaled, chains, corpus.stretches(_STRETCHES, _STRETCH_FRAMES, rng))
        chains = tuple(
            _moved(chain, _RATE * (1 - step / steps) * optimiser.direction(gradient))
            for chain, optimiser, gradient in zip(chains, optimisers, gradients, strict=True)
        )
    return chains


class _Adam:
    """Adam's direction, damped for Gaussians that explain less than a frame or so of the error."""

    def __init__(self) -> None:
        self._mean, self._square, self._steps = np.zeros(1), np.zeros(1), 0

    def direction(self, gradient: Doubles) -> Doubles:
        self._steps += 1
        self._mean = 0.8 * self._mean + 0.2 * gradient
        self._square = 0.95 * self._square + 0.05 * gradient**2
        return self._mean / (np.sqrt(self._square / (1 - 0.95**self._steps)) + 1)


def _gradients(network: Network, chains: tuple[Chain, ...], batch: Corpus) -> list[Doubles]:
    _, moments = next(moment_blocks(batch.rows, block_frames=len(batch.rows)))
    emitted = [chain.emit(moments) for chain in chains]
    log_states = np.vstack([log_states for log_states, _ in emitted]) * _ACOUSTIC_SCALE
    wrong = (network.class_of_state[:, None] != batch.classes) & (batch.classes != UNANNOTATED)
    errors = network.posteriors(log_states - _RULED_OUT * wrong) - network.posteriors(log_states + _BOOST * wrong)
    errors[np.abs(errors) < 1e-6] = 0
    return [
        _gradient(chain, chain.accumulate(moments, shares, errors[network.class_of_state == index]))
        for index, (chain, (_, shares)) in enumerate(zip(chains, emitted, strict=True))
    ]


def _gradient(chain: Chain, totals: Floats) -> Doubles:
    """By log weight, mean in standard deviations and log variance; shape (states, gaussians, 1 + 2 * features)."""
    counts = totals[..., :1]
    sums, squares = np.split(totals[..., 1:], 2, axis=2)
    by_weight = counts - chain.weights[..., None] * counts.sum(axis=1, keepdims=True)
    by_mean = (sums - counts * chain.means) / np.sqrt(chain.variances)
    by_variance = ((squares - 2 * sums * chain.means + counts * chain.means**2) / chain.variances - counts) / 2
    return np.concatenate([by_weight, by_mean, by_variance], axis=2)


def _moved(chain: Chain, step: Doubles) -> Chain:
    weights = chain.weights * np.exp(step[..., 0])
    of_means, of_variances = np.split(step[..., 1:], 2, axis=2)
    return replace(
        chain,
        weights=weights / weights.sum(axis=1, keepdims=True),
        means=chain.means + np.sqrt(chain.variances) * of_means,
        variances=np.maximum(chain.variances * np.exp(of_variances), VARIANCE_FLOOR),
    )
