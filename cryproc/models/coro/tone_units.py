"""Stage 1: tone units (section 2.2)."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cryproc.settings.coro import CoroSettings
from cryproc.timeline import runs, to_frame


def tone_units(energy_db: NDArray[np.floating], hop_s: float, settings: CoroSettings) -> list[slice]:
    """Cut the frames wherever a run of loud windows ends. The units cover every frame.

    The threshold doubles until there are enough units. If none gives enough, the one that gave most is used.
    """
    count, window = len(energy_db), max(to_frame(settings.unit_window_s, hop_s), 1)
    starts = np.arange(0, count, window)
    energy = np.add.reduceat(10 ** (energy_db.astype(np.float64) / 10), starts) / np.diff(starts, append=count)
    shortest = max(to_frame(settings.min_unit_s, hop_s), 1)
    wanted = math.ceil(settings.min_units * max(count * hop_s / 60, 1))
    best, share = [0], settings.unit_threshold
    while share < 1 and len(best) < wanted:
        edges = [0]
        for end in (runs(energy >= share * energy.max())[:, 1] * window).tolist():
            if end - edges[-1] >= shortest and count - end >= shortest:
                edges.append(end)
        best, share = max(best, edges, key=len), 2 * share
    return [slice(start, stop) for start, stop in pairwise([*best, count])]
