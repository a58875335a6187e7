"""Stage 3: k-means for several K, chosen by the Bayesian information criterion (section 2.4)."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.settings.coro import CoroSettings

Labels = NDArray[np.intp]
_ITERATIONS = 12
_LEAST_VARIANCE = 1e-6


def cluster(vectors: Floats, settings: CoroSettings, rng: np.random.Generator) -> Labels:
    """The cluster of each row under the K with the highest BIC, numbered from 0 without gaps."""
    most = max(min(settings.max_clusters, len(vectors) // settings.min_cluster_windows), 1)
    vectors = np.require(vectors, np.float32, ("C", "W"))
    seeds = _spread_seeds(vectors, rng.random(most))
    tried = (_k_means(vectors, seeds[:count].copy()) for count in range(min(settings.min_clusters, most), most + 1))
    labels, _ = max(tried, key=lambda result: bic(np.bincount(result[0]), result[1], vectors.shape[1]))
    return np.unique(labels, return_inverse=True)[1]


def bic(sizes: NDArray[np.intp], squared_error: float, dimensions: int) -> float:
    """The log-likelihood under identical spherical Gaussians, less half the parameter count times ln N."""
    sizes = sizes[sizes > 0]
    count = int(sizes.sum())
    variance = max(squared_error / (count * dimensions), _LEAST_VARIANCE)
    likelihood = sizes @ np.log(sizes / count) - count * dimensions / 2 * (math.log(2 * math.pi * variance) + 1)
    return float(likelihood - len(sizes) * (dimensions + 1) / 2 * math.log(count))


def _spread_seeds(vectors: Floats, draws: NDArray[np.float64]) -> Floats:
    """k-means++ starting points, one for each uniform draw. The first K of them serve any K."""
    seeds, nearest = [], np.full(len(vectors), 1e9)
    for draw in draws:
        cumulative = np.cumsum(nearest)
        seeds.append(vectors[np.searchsorted(cumulative, draw * cumulative[-1])])
        nearest = np.minimum(nearest, np.square(vectors - seeds[-1]).sum(axis=1))
    return np.array(seeds)


@numba.njit(cache=True, fastmath=True, nogil=True)
def _k_means(vectors: Floats, centres: Floats) -> tuple[Labels, float]:
    """Lloyd's algorithm: labels and their squared error. A library call costs more than a tone unit's arithmetic."""
    count, dimensions = vectors.shape
    labels, error = np.full(count, -1, np.intp), 0.0
    for _ in range(_ITERATIONS):
        sums, sizes = np.zeros_like(centres), np.zeros(len(centres), np.float32)
        error, moved = 0.0, False
        for row in range(count):
            least, choice = np.float32(1e30), 0
            for centre in range(len(centres)):
                distance = np.float32(0)
                for j in range(dimensions):
                    difference = vectors[row, j] - centres[centre, j]
                    distance += difference * difference
                if distance < least:
                    least, choice = distance, centre
            moved |= labels[row] != choice
            labels[row] = choice
            error += float(least)
            sizes[choice] += 1
            for j in range(dimensions):
                sums[choice, j] += vectors[row, j]
        if not moved:
            break
        for centre in range(len(centres)):
            if sizes[centre]:
                for j in range(dimensions):
                    centres[centre, j] = sums[centre, j] / sizes[centre]
    return labels, error
