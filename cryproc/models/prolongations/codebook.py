"""The k-means codebook that turns vectors into symbols (section 3)."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq
from scipy.spatial.distance import cdist

from cryproc.models.windows import Doubles

Symbols = NDArray[np.int32]
_MOST_VECTORS = 10_000


def train_codebook(groups: Sequence[Doubles], size: int, rng: np.random.Generator) -> Doubles:
    """At most `size` centroids. Each group of vectors weighs the same, so that a rare sound still gets symbols."""
    sample = np.vstack([rng.choice(group, _MOST_VECTORS // len(groups)) for group in groups])
    distinct = np.unique(sample, axis=0)
    if len(distinct) <= size:
        return distinct
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Empty clusters, which are dropped here.
        centroids, members = kmeans2(sample, rng.choice(distinct, size, replace=False), iter=8, minit="matrix")
    return centroids[np.unique(members)]


def encode(vectors: Doubles, codebook: Doubles) -> Symbols:
    """The nearest centroid of each vector, by Euclidean distance."""
    return vq(vectors, codebook)[0]


def neighbour_shares(codebook: Doubles, width: float) -> Doubles:
    """How each symbol (row) shares its probability with the others, by a Gaussian of their distance."""
    if width == 0:
        return np.eye(len(codebook))
    weights = np.exp(-cdist(codebook, codebook, "sqeuclidean") / width)
    return weights / weights.sum(axis=1, keepdims=True)
