"""Cry units from level and voicing, for the methods that do not tell expirations from the rest of a cry."""

import numpy as np

from cryproc.measures.noise import noise_level, quiet_frames
from cryproc.measures.track import Track, nearby_maximum
from cryproc.timeline import runs

_VOICED_DEPTH = 10 ** (-25 / 10)
_UNVOICED_DEPTH = 10 ** (-15 / 10)
"""How far under the loudest frame nearby a voiced, or an unvoiced, frame may lie and still belong to a unit."""
_OVER_NOISE = 2.5
_LONGEST_DIP_FRAMES = 3
_SHORTEST_FRAMES = 15
_FEWEST_VOICED_FRAMES = 3


def find_expirations(track: Track) -> list[slice]:
    """The frames of each expiration in the segment: a loud stretch, partly voiced, that outlasts an inspiration."""
    level, voiced = track.level[track.segment], track.f0_hz[track.segment] > 0
    noise = noise_level(track, quiet_frames(track, [track.segment]))
    floor = nearby_maximum(level, seconds=1) * np.where(voiced, _VOICED_DEPTH, _UNVOICED_DEPTH)
    stretches: list[list[int]] = []
    for start, stop in runs(level > np.maximum(floor, _OVER_NOISE * noise)).tolist():
        if stretches and start - stretches[-1][1] <= _LONGEST_DIP_FRAMES:
            stretches[-1][1] = stop
        else:
            stretches.append([start, stop])
    return [
        slice(track.segment.start + start, track.segment.start + stop)
        for start, stop in stretches
        if stop - start >= _SHORTEST_FRAMES and np.count_nonzero(voiced[start:stop]) >= _FEWEST_VOICED_FRAMES
    ]
