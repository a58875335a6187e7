"""From the network's tracks to segments."""

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.models.base import Scores
from cryproc.settings.lstm import LstmSettings
from cryproc.timeline import Segment, runs, tidied, to_frame, to_segments

_EVIDENCE_REACH_S = 4.0
_PROMINENT_CONFIDENCE = 0.85
_PROMINENT_OVERLAP = 0.25
"""A prominent cry is one that the network is sure of, and whose mean `overlap` is at most this."""

Mask = NDArray[np.bool_]


def _supported(probability: Floats, hop_s: float, chosen: LstmSettings) -> Mask:
    """The frames over the threshold, less lone, faint calls: infants cry in bouts."""
    bounded = np.clip(probability.astype(np.float64), 1e-3, 1 - 1e-3)
    margin = np.log(bounded / (1 - bounded) * (1 - chosen.threshold) / chosen.threshold)
    evidence = np.concatenate([[0], np.cumsum(np.maximum(margin, 0) * hop_s)])
    active, reach = probability > chosen.threshold, to_frame(_EVIDENCE_REACH_S, hop_s)
    for start, stop in runs(active).tolist():
        nearby = evidence[min(stop + reach, len(active))] - evidence[max(start - reach, 0)]
        active[start:stop] = nearby >= chosen.least_evidence
    return active


def _crying(cry: Floats, hop_s: float, chosen: LstmSettings) -> Mask:
    gap, least = to_frame(chosen.least_pause_s, hop_s) - 1, to_frame(chosen.least_cry_s, hop_s)
    return tidied(_supported(cry, hop_s, chosen), longest_gap=gap, shortest_run=least)


def _segments(active: Mask, scores: Scores, label: str, hop_s: float) -> list[Segment]:
    overlaps = to_segments(active, scores["overlap"], label, hop_s)
    return [
        found._replace(prominent=found.confidence >= _PROMINENT_CONFIDENCE and other.confidence <= _PROMINENT_OVERLAP)
        for found, other in zip(to_segments(active, scores[label], label, hop_s), overlaps, strict=True)
    ]


def cries(scores: Scores, hop_s: float, chosen: LstmSettings) -> list[Segment]:
    """The `cry` segments."""
    return _segments(_crying(scores["cry"], hop_s, chosen), scores, "cry", hop_s)


def phases(scores: Scores, hop_s: float, chosen: LstmSettings) -> list[Segment]:
    """The `exp_cry` and `insp_cry` segments, which never overlap, in order of time."""
    out, back = scores["exp_cry"], scores["insp_cry"]
    breathing, least = _supported(out + back, hop_s, chosen), to_frame(chosen.least_cry_s, hop_s)
    inhaling = tidied(breathing & (back > out), shortest_run=least)
    exhaling = tidied(breathing & ~inhaling, shortest_run=least)
    return sorted(_segments(exhaling, scores, "exp_cry", hop_s) + _segments(inhaling, scores, "insp_cry", hop_s))


def expirations(scores: Scores, hop_s: float, chosen: LstmSettings) -> list[Segment]:
    """The stretches inside `cries` that are more likely an expiration than an inspiration or a pause."""
    exhaling = _crying(scores["cry"], hop_s, chosen) & (scores["exp_cry"] > scores["cry"] / 2)
    return _segments(tidied(exhaling, shortest_run=to_frame(chosen.least_cry_s, hop_s)), scores, "exp_cry", hop_s)
