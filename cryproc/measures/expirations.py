"""Cry units from level and voicing, for the methods that do not tell expirations from the rest of a cry."""

from cryproc.measures.noise import noise_level, quiet_frames
from cryproc.measures.track import Track, nearby_maximum
from cryproc.timeline import runs

_DEPTH = 10 ** (-25 / 10)
"""How far under the loudest frame nearby a frame may lie and still belong to a unit."""
_OVER_NOISE = 1.2
_LONGEST_DIP_FRAMES = 3
_SHORTEST_FRAMES = 15


def find_expirations(track: Track) -> list[slice]:
    """The frames of each expiration in the segment: a loud stretch, voiced or over the noise, that outlasts a gasp."""
    level, voiced = track.level[track.segment], track.f0_hz[track.segment] > 0
    noise = noise_level(track, quiet_frames(track, [track.segment]))
    active = (level > _DEPTH * nearby_maximum(level, seconds=1)) & (voiced | (level > _OVER_NOISE * noise))
    stretches: list[list[int]] = []
    for start, stop in (runs(active) + track.segment.start).tolist():
        if stretches and start - stretches[-1][1] <= _LONGEST_DIP_FRAMES:
            stretches[-1][1] = stop
        else:
            stretches.append([start, stop])
    return [slice(start, stop) for start, stop in stretches if stop - start >= _SHORTEST_FRAMES]
