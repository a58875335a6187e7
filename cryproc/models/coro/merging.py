"""The last step of stage 5: consecutive segments are merged (section 2.6.2)."""

import numpy as np
from numpy.typing import NDArray

from cryproc.settings.coro import CoroSettings
from cryproc.timeline import Segment, tidied, to_frame, to_segments


def merge(probability: NDArray[np.floating], hop_s: float, settings: CoroSettings) -> list[Segment]:
    """Cries from the probability of each frame: short gaps are bridged, then short cries dropped."""
    gap, least = to_frame(settings.merge_gap_s, hop_s), to_frame(settings.min_duration_s, hop_s)
    active = tidied(probability > settings.threshold, longest_gap=gap, shortest_run=least)
    return to_segments(active, probability.astype(np.float32), "cry", hop_s)
