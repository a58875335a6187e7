"""Labelled intervals, and the one place that converts between seconds and frames.

Intervals are half-open. Frame `i` stands for `[i * hop_s, (i + 1) * hop_s)`.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

UNANNOTATED = -1
"""The class index of a frame outside the annotated span: neither trained on nor scored."""


class Interval(NamedTuple):
    """A labelled stretch of time."""

    start_s: float
    end_s: float
    label: str


class Segment(NamedTuple):
    """A stretch of time that a model found. `prominent` is None where the method does not judge it."""

    start_s: float
    end_s: float
    label: str
    confidence: float
    prominent: bool | None = None


def to_frame(time_s: float, hop_s: float) -> int:
    """The frame boundary nearest to a time."""
    return round(time_s * (1 / hop_s))


def merged(spans: Iterable[Sequence[float]], limit_s: float = math.inf) -> list[tuple[float, float]]:
    """Sorted spans without overlap, cut off at `limit_s`.

    >>> merged([(2, 4), (0, 2), (5, 9)], 8)
    [(0, 4), (5, 8)]
    """
    result: list[tuple[float, float]] = []
    for start_s, end_s in sorted((start_s, min(end_s, limit_s)) for start_s, end_s in spans if start_s < limit_s):
        if result and start_s <= result[-1][1]:
            result[-1] = result[-1][0], max(result[-1][1], end_s)
        else:
            result.append((start_s, end_s))
    return result


def runs(active: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Start and stop of each run of True, shape (runs, 2).

    >>> runs(np.array([True, True, False, True])).tolist()
    [[0, 2], [3, 4]]
    """
    padded = np.zeros(len(active) + 2, np.bool_)
    padded[1:-1] = active
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def tidied(active: NDArray[np.bool_], *, longest_gap: int = 0, shortest_run: int = 0) -> NDArray[np.bool_]:
    """A copy in which gaps of up to `longest_gap` frames are bridged, and then runs under `shortest_run` dropped.

    >>> tidied(np.array([1, 0, 1, 0, 0, 1], bool), longest_gap=1, shortest_run=2).astype(int).tolist()
    [1, 1, 1, 0, 0, 0]
    """
    kept = active.copy()
    gaps = runs(kept).ravel()[1:-1].reshape(-1, 2)
    for start, stop in gaps[gaps[:, 1] - gaps[:, 0] <= longest_gap].tolist():
        kept[start:stop] = True
    found = runs(kept)
    for start, stop in found[found[:, 1] - found[:, 0] < shortest_run].tolist():
        kept[start:stop] = False
    return kept


def to_classes(
    intervals: Iterable[Interval | Segment], classes: Sequence[str], *, hop_s: float, start: int = 0, stop: int
) -> NDArray[np.int16]:
    """The index into `classes` of each frame from `start` to `stop`.

    Class 0 fills the gaps, labels outside `classes` are passed over, and a later interval wins an overlap.

    >>> to_classes([Interval(0.1, 0.3, "cry")], ["background", "cry"], hop_s=0.1, stop=4).tolist()
    [0, 1, 1, 0]
    """
    index = {name: number for number, name in enumerate(classes)}
    frames = np.zeros(stop - start, np.int16)
    for interval in intervals:
        if interval.label in index:
            first, last = (max(to_frame(time_s, hop_s) - start, 0) for time_s in interval[:2])
            frames[first:last] = index[interval.label]
    return frames


def run_means(values: NDArray[np.floating], found: NDArray[np.intp]) -> NDArray[np.float64]:
    """The mean of the values in each of the runs that `runs` has `found`.

    >>> run_means(np.array([1.0, 2.0, 9.0, 4.0]), np.array([[0, 2], [3, 4]])).tolist()
    [1.5, 4.0]
    """
    edges = found.ravel()
    return np.add.reduceat(values, edges[edges < len(values)], dtype=np.float64)[::2] / (found[:, 1] - found[:, 0])


def to_segments(active: NDArray[np.bool_], confidence: NDArray[np.floating], label: str, hop_s: float) -> list[Segment]:
    """One segment for each run of `active`, with the mean `confidence` of its frames."""
    found = runs(active)
    spans, means = (found * hop_s).tolist(), run_means(confidence, found).tolist()
    return [Segment(start_s, end_s, label, mean) for (start_s, end_s), mean in zip(spans, means, strict=True)]
