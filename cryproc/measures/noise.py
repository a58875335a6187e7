"""The background noise of a segment, taken from the quietest moments outside its units."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.features.boersma import mean_power
from cryproc.measures.definitions import RATE_HZ
from cryproc.measures.track import PAD_FRAMES, Track, windows
from cryproc.settings.measures import MeasureSettings

_QUIET_SHARE = 0.15
_FEWEST_FRAMES = 4
_MOST_SPECTRA = 12
_SMOOTHING = np.full(5, 1 / 5, np.float32)
_DIGITAL_SILENCE = 1e-13
CLEAR_OF_NOISE = 4
"""How many times the noise's power a frame needs to count as sound; 6 dB."""


class Noise(NamedTuple):
    """Mean square on the scale of `Track.level`, and mean power spectrum. Both are 0 where no noise was recorded."""

    level: float
    spectrum: Floats | float


def quiet_frames(track: Track, units: Iterable[slice]) -> NDArray[np.intp]:
    """The quietest of the frames outside `units`; none where there are too few to judge."""
    outside = np.zeros(len(track.level), np.bool_)
    outside[track.recorded] = True
    for unit in units:
        outside[unit] = False
    frames = np.flatnonzero(outside)
    if len(frames) < _FEWEST_FRAMES:
        return frames[:0]
    # Ranking by the level of the neighbourhood avoids picking the noise's own dips, which would understate it.
    around = np.correlate(track.level, _SMOOTHING, "same")[frames]
    return frames[around.argsort(kind="stable")[: max(int(_QUIET_SHARE * len(frames)), _FEWEST_FRAMES)]]


def noise_level(track: Track, quiet: NDArray[np.intp]) -> float:
    """The mean square of the `quiet` frames, or 0 if there are none or they are digital silence."""
    level = float(track.level[quiet].sum()) / max(len(quiet), 1)
    return level if level > _DIGITAL_SILENCE else 0.0


def measure_noise(track: Track, units: Iterable[slice], settings: MeasureSettings) -> Noise:
    """The noise in the pauses between `units` and around the segment."""
    quiet = quiet_frames(track, units)
    level = noise_level(track, quiet)
    if not level:
        return Noise(0.0, 0.0)
    chosen = windows(track.samples, settings)[quiet[:: -(-len(quiet) // _MOST_SPECTRA)] - PAD_FRAMES]
    return Noise(level, mean_power(chosen, rate_hz=RATE_HZ, min_hz=settings.f0_min_hz))
