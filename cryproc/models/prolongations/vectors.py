"""The vectors that the codebook quantises.

Levels count from the loudest and quietest sound within `NEARBY_FRAMES`, so neither the recorder's gain nor the way
that a recording is cut into chunks changes them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from cryproc.features.prolongations import CENTRES_HZ, cepstra
from cryproc.models.windows import Doubles
from cryproc.settings.prolongations import ProlongationSettings

NEARBY_FRAMES = 431
"""Five seconds on either side."""
_DROPOUT_FRAMES = 5
"""A shorter silence, such as an encoder's lead-in, is not the noise floor."""
_AUDIBLE_DB = 5.0
_VOWEL_BANDS = (CENTRES_HZ > 300) & (CENTRES_HZ < 1900)
_VOWEL_MEMORY_FRAMES = 25
W = dict(h=6.5, s9=1.1, s25=1.3, t=25.0, c1=45.0, c=100.0, pa=9.0, hmax=20, vr=20, mem=25, aud=5.0, now=1e9)


class Vectors(NamedTuple):
    """`values` has shape (frames, dimensions); `audible` marks the frames that stand over the noise floor."""

    values: Doubles
    audible: NDArray[np.bool_]


def describe(log_mel: NDArray[np.floating], settings: ProlongationSettings) -> Vectors:
    """One vector for each frame of `log_mel`."""
    bands = np.asarray(log_mel, np.float64)
    lowest = maximum_filter1d(bands.max(axis=1), NEARBY_FRAMES) - settings.dynamic_range_db
    bands = np.maximum(bands, lowest[:, None])
    smooth = uniform_filter1d(bands, 3, axis=0)
    held = maximum_filter1d(smooth, _DROPOUT_FRAMES, axis=0, mode="constant", cval=smooth.max())
    floor = minimum_filter1d(held, NEARBY_FRAMES, axis=0)
    smooth = np.maximum(smooth, floor - 2)
    height = np.sort(smooth - floor, axis=1)[:, -3:].mean(axis=1)
    audible = height > W["aud"]
    if settings.vectors == "mfcc":
        return Vectors(cepstra(bands), audible)

    mfcc = cepstra(smooth)
    outline = np.column_stack([smooth.sum(axis=1) / np.sqrt(smooth.shape[1]), mfcc[:, :7]])
    columns = [
        np.clip(height, 2, W["hmax"]) / W["h"],
        _unsteadiness(outline, 9) / W["s9"],
        _unsteadiness(outline, 25) / W["s25"],
        _recent_vowel_db(smooth) / W["pa"],
        cepstra(smooth - floor)[:, 0] / W["t"],
        mfcc[:, 0] / W["c1"],
        mfcc[:, 1:] / W["c"],
    ]
    return Vectors(np.column_stack(columns), audible)


def _unsteadiness(outline: Doubles, frames: int) -> Doubles:
    """The logarithm of the spectrum's variance over time."""
    variance = uniform_filter1d(outline**2, frames, axis=0) - uniform_filter1d(outline, frames, axis=0) ** 2
    return np.log(variance.sum(axis=1) + 4)


def _recent_vowel_db(bands: Doubles) -> Doubles:
    """The highest level in the vowels' range over the last 0.6 s, under the loudest nearby.

    A prolongation holds up the start of a word. The long hiss or breath of fluent speech follows a vowel.
    """
    level = 10 * np.log10((10 ** (bands[:, _VOWEL_BANDS] / 10)).sum(axis=1))
    level = np.maximum(level - maximum_filter1d(level, NEARBY_FRAMES), -W["vr"])
    return maximum_filter1d(level, W["mem"], origin=W["mem"] // 2, mode="nearest")
