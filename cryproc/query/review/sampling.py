"""Which windows of a site to listen to, and what a random sample of them says about all. Arrays in, arrays out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cryproc.metrics.frames import FIGURES, Counts, figures

Positions = NDArray[np.intp]


def draw(crying: NDArray[np.bool_], count: int, rng: np.random.Generator) -> Positions:
    """`count` random windows, in turn from those with and without found crying for as long as both last.

    Crying is rare, so a plain random sample of a few minutes would often hold none.
    """
    order = rng.permutation(len(crying))
    turn = np.where(crying[order], 2 * np.cumsum(crying[order]), 2 * np.cumsum(~crying[order]) + 1)
    return order[np.argsort(turn)][:count]


def most_doubtful(doubt: NDArray[np.float64], infants: NDArray[np.intp], count: int) -> Positions:
    """The `count` windows of greatest doubt, where an infant's n-th window counts for an n-th of its own.

    >>> most_doubtful(np.array([0.9, 0.8, 0.5]), np.array([0, 0, 1]), 2).tolist()
    [0, 2]
    """
    order = np.lexsort((-doubt, infants))
    rank = np.arange(len(order)) - np.searchsorted(infants[order], infants[order])
    return order[np.argsort(-doubt[order] / (rank + 1), kind="stable")][:count]


def estimate(strata: Sequence[tuple[int, Counts]]) -> dict[str, float]:
    """The `FIGURES` of a whole site and their standard errors, as `<figure>_se`.

    Each stratum is its number of windows and the counts of its sampled ones, shape (sampled, 2, 2). Weighting gives
    unbiased counts, of which the figures are ratios. The errors are those of the stratified jackknife.
    """
    totals = [size * counts.mean(axis=0) for size, counts in strata]
    whole, variance = np.sum(totals, axis=0), dict.fromkeys(FIGURES, 0.0)
    for (size, counts), total in zip(strata, totals, strict=True):
        if (sampled := len(counts)) >= size:
            continue
        if sampled == 1:
            variance = dict.fromkeys(FIGURES, np.nan)
            continue
        without_one = whole - total + size * (counts.sum(axis=0) - counts) / (sampled - 1)
        for name, values in figures(without_one, 1).items():
            variance[name] += (1 - sampled / size) * (sampled - 1) * float(values.var())
    row = {name: float(value) for name, value in figures(whole, 1).items()}
    return row | {f"{name}_se": float(np.sqrt(value)) for name, value in variance.items()}
