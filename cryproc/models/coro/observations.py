"""Stage 2: energy and pitch as vectors on a common scale (section 2.3)."""

from collections.abc import Sequence

import numpy as np

from cryproc.features.base import Floats, Frames
from cryproc.models.windows import centred_windows
from cryproc.timeline import to_frame

_ENERGY_RANGE_DB = 25.0
_VOICED_PERIODICITY = 0.5
_CRY_HZ = 450.0
"""Pitch is counted in octaves from here."""
_UNVOICED_OCTAVES = -3.0
_MELODY_HZ = (280, 800)
_MELODY_GLIDE_OCTAVES = (0.002, 0.15)
"""A voice moves this much from one step to the next. A beep moves less, and a chance pitch in noise more."""
_MELODY_SHARES = {1.05: 0.5, 3.05: 0.3}
"""Spans in seconds, and the share of each beyond which more melody says no more."""


def observe(frames: Frames, units: Sequence[slice]) -> Floats:
    """Shape (frames, 9), each column of the order of 1 and none dependent on the recorder's gain.

    The columns are energy under the tone unit's peak and its slope; pitch and its glide; periodicity, purity and
    centroid; and the share of the surrounding second, and three seconds, that holds a melody in an infant's range.
    Caps keep a cry that is cleaner, brighter or longer than the samples from seeming unlike them.
    A saved model depends on every constant here.
    """
    energy_db, f0_hz, periodicity = frames["energy_db"], frames["f0_hz"], frames["periodicity"]
    under_peak_db = np.concatenate([energy_db[unit] - energy_db[unit].max() for unit in units])
    voiced = periodicity > _VOICED_PERIODICITY
    octaves = np.where(voiced, np.log2(np.maximum(f0_hz, 1) / _CRY_HZ), _UNVOICED_OCTAVES)
    steps = np.where(voiced[1:] & voiced[:-1], np.abs(np.diff(octaves)), 1)
    glide = np.minimum(np.append(steps, 1), np.append(1, steps))
    melodic = (np.digitize(f0_hz, _MELODY_HZ) == 1) & (np.digitize(glide, _MELODY_GLIDE_OCTAVES) == 1)
    shares = (
        np.minimum(centred_windows(melodic[:, None], to_frame(span_s, frames.hop_s)).mean(axis=1), most)
        for span_s, most in _MELODY_SHARES.items()
    )
    columns = [
        np.maximum(under_peak_db, -_ENERGY_RANGE_DB) / 10 + 1,
        np.clip(np.diff(energy_db, prepend=energy_db[0]), -10, 10) / 5,
        octaves * 1.5,
        np.log10(glide + 0.001) + 1,
        np.minimum(periodicity, 0.85) * 4 - 2,
        frames["purity"] * 3 - 1,
        np.log2(np.clip(frames["centroid_hz"], 100, 1720) / 1500) * 1.5,
        *(np.sqrt(share) * 3 for share in shares),
    ]
    return np.column_stack(columns).astype(np.float32)
