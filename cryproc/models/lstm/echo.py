"""A room's echo, estimated and removed in mel power."""

from collections.abc import Sequence

import numpy as np

from cryproc.features.base import Floats
from cryproc.models.lstm import spectra

_BANDS_POOLED = 8
_FALL_FRAMES = 16
_LOUD_DB = 15.0
_LEAST_FALLS = 2000
_LATE_FRAMES = 14
"""Sound that arrives this much after the direct sound (0.175 s) is the echo that hides the end of a cry."""
_OVER_SUBTRACTION = 2.5
"""An echo's power fluctuates widely, so taking away only its mean would leave its peaks."""
_LEAST_GAIN = 0.1


def reverberation_s(powers: Sequence[Floats], hop_s: float) -> float:
    """The time in which the room lets sound die away by 60 dB, or 0 if too few loud sounds show it.

    No sound fades faster than its room allows, so the steepest falls from well above the noise give the figure.
    """
    falls = [np.zeros(0, np.float32)]
    for power in powers:
        count = len(power) // 4 * 4
        if count > 4 * _FALL_FRAMES:
            level_db = spectra.to_db(power[:count].reshape(count // 4, 4, -1, _BANDS_POOLED).mean(axis=(1, 3)))
            before, after = level_db[: -_FALL_FRAMES // 4], level_db[_FALL_FRAMES // 4 :]
            loud = before > np.percentile(level_db, 10, axis=0) + _LOUD_DB
            falls.append((before - after)[loud])
    fall_db = np.concatenate(falls)
    if len(fall_db) < _LEAST_FALLS:
        return 0.0
    return 60 * _FALL_FRAMES * hop_s / max(float(np.percentile(fall_db, 85)), 3)


def dried(power: Floats, *, reverb_s: float, hop_s: float) -> Floats:
    """Subtract the late echo, which is the sound of a moment ago, decayed. The steady noise stays."""
    earlier = np.pad(power, ((_LATE_FRAMES + 2, 0), (0, 0)), "edge")
    late = np.mean([earlier[lag : lag + len(power)] for lag in range(5)], axis=0)
    late *= np.float32(_OVER_SUBTRACTION * 10 ** (-6 * _LATE_FRAMES * hop_s / reverb_s))
    return np.maximum(power - late, _LEAST_GAIN * power) + np.percentile(power, 10, axis=0).astype(np.float32) / 2
