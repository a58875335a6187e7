"""From stored features to the vectors that the HMMs observe (Naithani et al., sections 2.1 and 3.1)."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from cryproc.features import normalisation
from cryproc.features.base import Floats, Frames
from cryproc.features.deltas import deltas
from cryproc.settings.hmm import Feature, Normalisation

VARIABLES = ("mfcc", "energy_db", "f0_hz", "aperiodicity")

_DELTA_REACH = 3
_FLOOR_SHAPE_WEIGHT = 0.5
"""The floor's spectrum is partly the microphone's, which colours every sound, and partly the room's own noise."""
_LOWEST_F0_HZ = 50.0
_LARGEST_PITCH_STEP = 0.05
"""A greater change of log F0 in one frame is a jump of the tracker, and counts as this."""
_FURTHEST_DEVIATIONS = 6.0
"""Observations are held within this many standard deviations, so that no outlier decides a path or a Gaussian."""


@dataclass(frozen=True)
class Recipe:
    """Which features are observed, and how each file is normalised."""

    features: tuple[Feature, ...]
    normalisation: Normalisation

    def tracks(self, frames: Frames) -> Floats:
        """The chosen features of at least one frame, shape (features, frames)."""
        mfcc, f0_hz, aperiodicity = np.ascontiguousarray(frames["mfcc"].T), frames["f0_hz"], frames["aperiodicity"]
        if self.normalisation == "standard":
            mfcc, pitch, noisiness = (_z_scores(frames, name) for name in ("mfcc", "f0_hz", "aperiodicity"))
        else:
            pitch, noisiness = _log_pitch(f0_hz)[None], np.log(aperiodicity + 0.02)[None]
        first = deltas(mfcc, reach=_DELTA_REACH)
        makers = {
            "mfcc": lambda: self._from_floor(mfcc, frames) if self.normalisation == "floor" else mfcc,
            "delta": lambda: first,
            "delta_delta": lambda: deltas(first, reach=_DELTA_REACH),
            "f0": lambda: pitch,
            "aperiodicity": lambda: noisiness,
            "context": lambda: _context(frames),
        }
        return np.concatenate([makers[name]() for name in self.features], dtype=np.float32)

    def _from_floor(self, mfcc: Floats, frames: Frames) -> Floats:
        floor = normalisation.noise_floor(frames.sums)
        floor[1:] *= _FLOOR_SHAPE_WEIGHT
        # A clip that is all cry has no floor to measure its level from, so the context's contrasts replace it.
        return (mfcc - floor[:, None])[int("context" in self.features) :]


def standardise(tracks: Floats, mean: Floats, deviation: Floats) -> Floats:
    """Scale `tracks` (features, frames) in place, and return them as rows (frames, features)."""
    tracks -= mean[:, None]
    tracks /= deviation[:, None]
    return np.clip(tracks, -_FURTHEST_DEVIATIONS, _FURTHEST_DEVIATIONS, out=tracks).T


def _z_scores(frames: Frames, name: str) -> Floats:
    mean, deviation = normalisation.mean_and_deviation(frames.sums, name)
    return np.atleast_2d(((frames[name] - mean) / deviation).T)


def _log_pitch(f0_hz: Floats) -> Floats:
    return np.log(np.maximum(f0_hz, _LOWEST_F0_HZ))


def _context(frames: Frames) -> Floats:
    """What surrounds each frame. None of it depends on the recording's gain, or on anything over 3 s away.

    The tracks are the frame's depth under the loudest sound within 1 s and within 5 s, the unsteadiness of pitch,
    the mean aperiodicity and the unsteadiness of level.
    """

    def width(span_s: float) -> int:
        return round(span_s / frames.hop_s) | 1

    def mean(track: Floats, span_s: float) -> Floats:
        return uniform_filter1d(track, width(span_s))

    energy_db, pitch = frames["energy_db"], _log_pitch(frames["f0_hz"])
    smooth_db = mean(energy_db, 0.06)
    return np.stack(
        [
            *(maximum_filter1d(smooth_db, width(span_s)) - energy_db for span_s in (1, 5)),
            np.log(mean(np.minimum(np.abs(deltas(pitch, reach=1)), _LARGEST_PITCH_STEP), 0.25) + 0.001),
            mean(frames["aperiodicity"], 0.75),
            np.log(mean(np.abs(deltas(energy_db, reach=_DELTA_REACH)), 1) + 0.02),
        ]
    )
