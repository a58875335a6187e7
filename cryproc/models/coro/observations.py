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
_MELODY_SPANS_S = (1.05, 3.05)


def observe(frames: Frames, units: Sequence[slice]) -> Floats:
    """Shape (frames, 9), each column of the order of 1 and none dependent on the recorder's gain.

    The columns are energy under the tone unit's peak and its slope; pitch and its glide; periodicity, purity and
    centroid; and the share of the surrounding second, and three seconds, that holds a melody in an infant's range.
    A saved model depends on every constant here.
    """
    energy_db, f0_hz, periodicity = frames["energy_db"], frames["f0_hz"], frames["periodicity"]
    under_peak_db = np.concatenate([energy_db[unit] - energy_db[unit].max() for unit in units])
    voiced = periodicity > _VOICED_PERIODICITY
    octaves = np.where(voiced, np.log2(np.maximum(f0_hz, 1) / _CRY_HZ), _UNVOICED_OCTAVES)
    steps = np.where(voiced[1:] & voiced[:-1], np.abs(np.diff(octaves)), 1)
    glide = np.minimum(np.append(steps, 1), np.append(1, steps))
    melodic = (np.digitize(f0_hz, _MELODY_HZ) == 1) & (np.digitize(glide, _MELODY_GLIDE_OCTAVES) == 1)
    shares = (centred_windows(melodic[:, None], to_frame(span_s, frames.hop_s)) for span_s in _MELODY_SPANS_S)
    columns = [
        np.maximum(under_peak_db, -_ENERGY_RANGE_DB) / 10 + 1,
        np.clip(np.diff(energy_db, prepend=energy_db[0]), -10, 10) / 5,
        octaves * 1.5,
        np.log10(glide + 0.001) + 1,
        periodicity * 4 - 2,
        frames["purity"] * 3 - 1,
        np.log2(np.maximum(frames["centroid_hz"], 100) / 1500) * 1.5,
        *(np.sqrt(share.mean(axis=1)) * 3 for share in shares),
    ]
    return np.column_stack(columns).astype(np.float32)
