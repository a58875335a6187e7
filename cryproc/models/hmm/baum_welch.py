"""Training one class's HMM (Naithani et al., section 2.2). Importing this module loads scikit-learn."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from hmmlearn import _hmmc
from hmmlearn.base import BaseHMM, ConvergenceMonitor
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from cryproc.features.base import Floats
from cryproc.models.hmm.chain import VARIANCE_FLOOR, Chain, Doubles, log_likelihoods, moment_blocks, relative

_KMEANS_FRAMES = 3000
_KMEANS_ITERATIONS = 10
_LEAST_OCCUPANCY = 1e-12
"""Keeps products clear of slow subnormal numbers."""


class _FixedCount(ConvergenceMonitor):
    """Runs every iteration. Under priors the likelihood may dip, which hmmlearn's own monitor would warn of."""

    def report(self, log_prob: float) -> None:
        self.history.append(log_prob)
        self.iter += 1

    @property
    def converged(self) -> bool:
        return False


class MixtureHmm(BaseHMM):
    """hmmlearn's diagonal `GMMHMM`, with matrix-product emissions and priors that keep it finite.

    `fit(rows, lengths)` runs `n_iter` Baum-Welch iterations on standardised rows: from k-means the first time, and
    from `chain_` once that is set. Each Gaussian and transition is credited with `prior_frames` imaginary frames
    that have the mean and variance of all the rows.
    """

    def __init__(
        self,
        n_components: int = 3,
        n_mix: int = 10,
        *,
        n_iter: int = 10,
        prior_frames: float = 5.0,
        random_state: int = 0,
    ) -> None:
        super().__init__(
            n_components,
            startprob_prior=1 + prior_frames,
            transmat_prior=1 + prior_frames,
            n_iter=n_iter,
            random_state=random_state,
            implementation="scaling",
        )
        self.n_mix = n_mix
        self.prior_frames = prior_frames
        self.monitor_ = _FixedCount(self.tol, n_iter, verbose=False)

    @property
    def chain_(self) -> Chain:
        """The parameters, apart from hmmlearn."""
        return Chain(self.startprob_, self.transmat_, self.weights_, self.means_, self.covars_)

    @chain_.setter
    def chain_(self, chain: Chain) -> None:
        self.startprob_, self.transmat_ = chain.start, chain.transitions
        self.weights_, self.means_, self.covars_ = chain.weights, chain.means, chain.variances
        self.n_components, self.n_mix = chain.weights.shape

    def _init(self, X: Floats, lengths: Sequence[int] | None = None) -> None:
        self._check_and_set_n_features(X)
        if hasattr(self, "means_"):
            return
        states, rng = self.n_components, np.random.default_rng(self.random_state)
        rows = np.unique(X[rng.permutation(len(X))[:_KMEANS_FRAMES]].astype(np.float64), axis=0)
        state_of = self._clusters(rows, states)
        totals = np.zeros((states, self.n_mix, 1 + 2 * X.shape[1]))
        for state in np.unique(state_of):
            members = rows[state_of == state]
            moments = np.column_stack([np.ones(len(members)), members, members**2])
            np.add.at(totals[state], self._clusters(members, self.n_mix), moments)
        self.startprob_, self.transmat_ = np.full(states, 1 / states), np.full((states, states), 1 / states)
        self._update_mixtures(totals)

    def _clusters(self, rows: Doubles, count: int) -> NDArray[np.intp]:
        if len(rows) <= count:
            return np.arange(len(rows))
        return KMeans(count, n_init=1, max_iter=_KMEANS_ITERATIONS, random_state=self.random_state).fit_predict(rows)

    def _compute_log_likelihood(self, X: Floats) -> Doubles:
        return np.ascontiguousarray(log_likelihoods((self.chain_,), X).T, np.float64)

    def _do_estep(self, X: Floats, lengths: Sequence[int]) -> tuple[dict[str, Any], float]:
        # hmmlearn would compute emissions a sequence at a time, which costs more in calls than in arithmetic.
        chain = self.chain_
        emitted = [chain.emit(moments) for _, moments in moment_blocks(X)]
        log_frames = np.hstack([log_states for log_states, _ in emitted]).astype(np.float64)
        stats, posteriors, log_prob = self._forward_backward(np.ascontiguousarray(relative(log_frames).T), lengths)
        totals = np.zeros((*chain.weights.shape, 1 + 2 * X.shape[1]))
        for (span, moments), (_, shares) in zip(moment_blocks(X), emitted, strict=True):
            totals += chain.accumulate(moments, shares, np.maximum(posteriors[span].T, _LEAST_OCCUPANCY))
        stats["moments"] = totals
        return stats, log_prob + log_frames.max(axis=0).sum()

    def _forward_backward(self, frames: Doubles, lengths: Sequence[int]) -> tuple[dict[str, Any], Doubles, float]:
        stats, posteriors, total = self._initialize_sufficient_statistics(), np.empty_like(frames), 0.0
        edges = np.cumsum([0, *lengths])
        for start, stop in pairwise(edges.tolist()):
            sequence = frames[start:stop]
            log_prob, forward, scales = _hmmc.forward_scaling(self.startprob_, self.transmat_, sequence)
            backward = _hmmc.backward_scaling(self.startprob_, self.transmat_, sequence, scales)
            stats["trans"] += _hmmc.compute_scaling_xi_sum(forward, self.transmat_, backward, sequence)
            np.multiply(forward, backward, out=posteriors[start:stop])
            total += log_prob
        posteriors /= (posteriors @ np.ones(self.n_components))[:, None]
        stats["start"] = posteriors[edges[:-1]].sum(axis=0)
        return stats, posteriors, total

    def _do_mstep(self, stats: dict[str, Any]) -> None:
        super()._do_mstep(stats)
        self._update_mixtures(stats["moments"])

    def _update_mixtures(self, totals: Doubles) -> None:
        overall = totals.sum(axis=(0, 1))
        totals = totals + self.prior_frames * overall / overall[0]
        counts = totals[..., 0]
        self.means_, squares = np.split(totals[..., 1:] / counts[..., None], 2, axis=2)
        self.covars_ = np.maximum(squares - self.means_**2, VARIANCE_FLOOR)
        self.weights_ = counts / counts.sum(axis=1, keepdims=True)
