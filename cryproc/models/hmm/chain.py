"""The parameters of one class's HMM, and its emissions as a matrix product."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats

Doubles = NDArray[np.float64]

VARIANCE_FLOOR = 0.01
_BLOCK_FRAMES = 1024
"""Frames handled at once: few enough to stay in the processor's cache."""
_NEGLIGIBLE = -40.0
"""Log ratios are held above this, which changes no sum and keeps clear of slow subnormal numbers."""


def moment_blocks(rows: NDArray[np.floating], *, block_frames: int = _BLOCK_FRAMES) -> Iterator[tuple[slice, Floats]]:
    """Each block of `rows` (frames, features) as 1, x and x squared, shape (1 + 2 * features, frames).

    A diagonal Gaussian's log-density is linear in these, and they are also its sufficient statistics.
    The next block overwrites the last.
    """
    width = rows.shape[1]
    buffer = np.ones((1 + 2 * width, block_frames), np.float32)
    for start in range(0, len(rows), block_frames):
        span = slice(start, start + block_frames)
        moments = buffer[:, : len(rows[span])]
        moments[1 : 1 + width] = rows[span].T
        np.square(moments[1 : 1 + width], out=moments[1 + width :])
        yield span, moments


@dataclass(frozen=True)
class Chain:
    """A fully connected HMM whose states emit mixtures of diagonal Gaussians.

    Shapes: `start` (states), `transitions` (states, states), `weights` (states, gaussians), `means` and `variances`
    (states, gaussians, features). Emissions are single precision, so features should be of the order of 1.
    """

    start: Doubles
    transitions: Doubles
    weights: Doubles
    means: Doubles
    variances: Doubles

    @cached_property
    def _coefficients(self) -> Floats:
        precisions = 1 / self.variances
        constants = np.log(self.weights) - 0.5 * (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(
            2
        )
        terms = np.concatenate([constants[..., None], self.means * precisions, -0.5 * precisions], axis=2)
        return terms.reshape(self.weights.size, -1).astype(np.float32)

    def emit(self, moments: Floats) -> tuple[Floats, Floats]:
        """Each state's log-likelihood (states, frames), and its Gaussians' shares of that, not yet summing to 1."""
        shares = (self._coefficients @ moments).reshape(*self.weights.shape, -1)
        peaks = shares.max(axis=1)
        shares -= peaks[:, None]
        np.exp(np.maximum(shares, _NEGLIGIBLE, out=shares), out=shares)
        return peaks + np.log(shares.sum(axis=1)), shares

    def accumulate(self, moments: Floats, shares: Floats, occupancy: NDArray[np.floating]) -> Floats:
        """Each Gaussian's sum of the moments, weighted by its `shares` and its state's `occupancy` (states, frames).

        The result has the shape (states, gaussians, 1 + 2 * features). `shares` comes from `emit` and is overwritten.
        """
        shares *= (occupancy.astype(np.float32) / shares.sum(axis=1))[:, None]
        return (shares.reshape(self.weights.size, -1) @ moments.T).reshape(*self.weights.shape, -1)


def log_likelihoods(chains: tuple[Chain, ...], rows: NDArray[np.floating]) -> Floats:
    """The log-likelihood of each row in each state of each chain, shape (all states, frames)."""
    result = np.empty((sum(len(chain.start) for chain in chains), len(rows)), np.float32)
    for span, moments in moment_blocks(rows):
        np.concatenate([chain.emit(moments)[0] for chain in chains], out=result[:, span])
    return result


def relative(log_values: NDArray[np.floating]) -> NDArray[np.floating]:
    """The likelihoods of each column as fractions of its greatest, never zero."""
    return np.exp(np.maximum(log_values - log_values.max(axis=0), _NEGLIGIBLE))
