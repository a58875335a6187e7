"""From the network's tracks to segments."""

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.models.base import Scores
from cryproc.settings.lstm import LstmSettings
from cryproc.timeline import Segment, run_means, runs, tidied, to_frame, to_segments

_EVIDENCE_REACH_S, _BOUT_REACH_S = 2.0, 6.0
_FILLED = 0.9
"""A cry that fills this much of a clip is kept, however short the clip is."""
_LONE_MARGIN = 0.8
"""Log-odds. Evidence nearby makes up for as much as 1."""
_AMPLE_EVIDENCE = 3.0
"""Log-odds over the threshold, summed over seconds."""
_PROMINENT_CONFIDENCE = 0.85
_PROMINENT_OVERLAP = 0.25
"""A prominent cry is one that the network is sure of, and whose mean `overlap` is at most this."""

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


def _around(values: NDArray[np.generic], starts: Indices, stops: Indices, reach: int) -> NDArray[np.float64]:
    """The sum of the values in each span and within `reach` frames of it."""
    totals = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    return totals[np.minimum(stops + reach, len(values))] - totals[np.maximum(starts - reach, 0)]


def _supported(probability: Floats, hop_s: float, chosen: LstmSettings) -> Mask:
    """The frames over the threshold, given that infants cry in bouts.

    A frame far from any sure crying has to clear the threshold by a margin, and a lone, brief call is dropped.
    """
    bounded = np.clip(probability, 1e-3, 1 - 1e-3, dtype=np.float64)
    odds = bounded / (1 - bounded) * ((1 - chosen.threshold) / chosen.threshold)
    hopeful = np.flatnonzero(odds > np.exp(_LONE_MARGIN - 1))
    margin, surplus, active = np.log(odds[hopeful]), np.zeros(len(odds)), np.zeros(len(odds), np.bool_)
    surplus[hopeful] = np.maximum(margin, 0) * hop_s
    evidence = _around(surplus, hopeful, hopeful, to_frame(_EVIDENCE_REACH_S, hop_s))
    active[hopeful] = margin + np.tanh(evidence / _AMPLE_EVIDENCE) > _LONE_MARGIN
    found = runs(active)
    crying_s = _around(active, found[:, 0], found[:, 1], to_frame(_BOUT_REACH_S, hop_s)) * hop_s
    for start, stop in found[crying_s < min(chosen.least_bout_s, _FILLED * len(active) * hop_s)].tolist():
        active[start:stop] = False
    return active


def _segments(active: Mask, scores: Scores, label: str, hop_s: float) -> list[Segment]:
    overlaps = run_means(scores["overlap"], runs(active)).tolist()
    return [
        Segment(start_s, end_s, label, mean, mean >= _PROMINENT_CONFIDENCE and overlap <= _PROMINENT_OVERLAP)
        for (start_s, end_s, _, mean, _), overlap in zip(
            to_segments(active, scores[label], label, hop_s), overlaps, strict=True
        )
    ]


def cries(scores: Scores, hop_s: float, chosen: LstmSettings) -> tuple[list[Segment], list[Segment]]:
    """The `cry` segments, and the stretches in them that are more likely an expiration than anything else."""
    gap, least = to_frame(chosen.least_pause_s, hop_s) - 1, to_frame(chosen.least_cry_s, hop_s)
    crying = tidied(_supported(scores["cry"], hop_s, chosen), longest_gap=gap, shortest_run=least)
    exhaling = tidied(crying & (scores["exp_cry"] > scores["cry"] / 2), shortest_run=least)
    return _segments(crying, scores, "cry", hop_s), _segments(exhaling, scores, "exp_cry", hop_s)


def phases(scores: Scores, hop_s: float, chosen: LstmSettings) -> list[Segment]:
    """The `exp_cry` and `insp_cry` segments, which never overlap, in order of time."""
    out, back = scores["exp_cry"], scores["insp_cry"]
    breathing, least = _supported(out + back, hop_s, chosen), to_frame(chosen.least_cry_s, hop_s)
    inhaling = tidied(breathing & (back > out), shortest_run=least)
    exhaling = tidied(breathing & ~inhaling, shortest_run=least)
    return sorted(_segments(exhaling, scores, "exp_cry", hop_s) + _segments(inhaling, scores, "insp_cry", hop_s))
