"""From likelihood curves to stretches of time: the rule for saying "none", and the paper's rule for a hit."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cryproc.models.windows import Doubles
from cryproc.tasks import BACKGROUND
from cryproc.timeline import Interval

_LEAST_TAIL = 5
_TOLL = 0.1
_LARGEST_RATIO = 3.0
_LARGEST_FALL = 5.0
"""A stretch is over once its running sum has fallen this far."""


class Stretch(NamedTuple):
    """Frames from `start` to `stop`, and their summed log-likelihood ratio against the background."""

    start: int
    stop: int
    evidence: float


def frame_evidence(label_curve: NDArray[np.floating], background_curve: NDArray[np.floating], window: int) -> Doubles:
    """The log-likelihood ratio for each symbol, less a toll, so that sound which fits both models adds nothing up."""
    return (
        np.clip((np.asarray(label_curve, np.float64) - background_curve) / window, -_LARGEST_RATIO, _LARGEST_RATIO)
        - _TOLL
    )


def stretches(evidence: Doubles) -> list[Stretch]:
    """The stretches over which the evidence adds up; each ends where its running sum peaks.

    >>> stretches(np.array([-1.0, 2, -1, 2, -9, 1]))
    [Stretch(start=1, stop=4, evidence=3.0), Stretch(start=5, stop=6, evidence=1.0)]
    """
    found = []
    start, stop, total, peak = 0, 0, 0.0, 0.0
    for frame, value in enumerate([*evidence.tolist(), -np.inf]):
        total += value
        if total > peak:
            stop, peak = frame + 1, total
        elif total <= max(peak - _LARGEST_FALL, 0):
            if peak > 0:
                found.append(Stretch(start, stop, peak))
            start, total, peak = frame + 1, 0.0, 0.0
    return found


def level_exceeded(values: Sequence[float], times: float) -> float:
    """The level that so many values as these would exceed `times` times, and 0 if there are none.

    An exponential tail through the largest values is steadier than one order statistic, and reaches beyond them.
    """
    if not values:
        return 0.0
    count = min(max(round(3 * times), _LEAST_TAIL), len(values))
    *tail, base = sorted([*values, 0.0], reverse=True)[: count + 1]
    return base + (sum(tail) / count - base) * math.log(count / times)


def is_hit(curves: Mapping[str, NDArray[np.floating]], truth: Interval, hop_s: float) -> bool:
    """The paper's test: does the highest likelihood of any label's model fall inside the prolongation?"""
    best = np.max([curve for name, curve in curves.items() if name != BACKGROUND], axis=0)
    return bool(truth.start_s <= (best.argmax() + 0.5) * hop_s < truth.end_s)
