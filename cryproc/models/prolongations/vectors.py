"""The vectors that the codebook quantises.

Levels count from the loudest and the quietest sound within five seconds, so neither the recorder's gain nor the way
that a recording is cut into chunks changes them. A saved model depends on every constant here.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from cryproc.features.prolongations import cepstra
from cryproc.models.windows import Doubles
from cryproc.settings.prolongations import ProlongationSettings

_NEARBY_FRAMES = 431
_DROPOUT_FRAMES = 5
"""A shorter silence, such as an encoder's lead-in, is not the noise floor."""
_AUDIBLE_DB = 6.0
_VOWEL_BANDS = slice(2, 9)
"""About 300 to 1,900 Hz."""
_VOWEL_RANGE_DB = 20.0
_SYLLABLE_FRAMES = 25
_BURST_BANDS = slice(6, 17)
"""About 1,100 to 7,000 Hz."""


class Vectors(NamedTuple):
    """`values` has shape (frames, dimensions); `audible` marks the frames that stand over the noise floor."""

    values: Doubles
    audible: NDArray[np.bool_]


def describe(log_mel: NDArray[np.floating], settings: ProlongationSettings) -> Vectors:
    """One vector for each frame of `log_mel`. The divisors set each cue's weight in the codebook's distance."""
    bands = np.asarray(log_mel, np.float64)
    lowest = maximum_filter1d(bands.max(axis=1), _NEARBY_FRAMES) - settings.dynamic_range_db
    bands = np.maximum(bands, lowest[:, None])
    smooth = uniform_filter1d(bands, 3, axis=0)
    held = maximum_filter1d(smooth, _DROPOUT_FRAMES, axis=0, mode="constant", cval=smooth.max())
    floor = minimum_filter1d(held, _NEARBY_FRAMES, axis=0)
    smooth = np.maximum(smooth, floor - 2)
    height_db = np.sort(smooth - floor, axis=1)[:, -3:].mean(axis=1)
    audible = height_db > _AUDIBLE_DB
    if settings.vectors == "mfcc":
        return Vectors(cepstra(bands), audible)

    mfcc = cepstra(smooth)
    vowel_db = uniform_filter1d(_level_db(bands[:, _VOWEL_BANDS]), 3)
    vowel_db = np.maximum(vowel_db - maximum_filter1d(vowel_db, _NEARBY_FRAMES), -_VOWEL_RANGE_DB)
    # A prolongation holds up the start of a word, whereas the long hiss or breath of other speech follows a vowel.
    before_db, long_before_db = (_loudest_before(vowel_db, span * _SYLLABLE_FRAMES) for span in (1, 2))
    long_after_db = _loudest_before(vowel_db[::-1], 2 * _SYLLABLE_FRAMES)[::-1]
    columns = [
        mfcc[:, 0] / 30,
        mfcc[:, 1:] / 100,
        cepstra(smooth - floor)[:, 0] / 19,
        np.log(height_db + 4) / 1.2,
        _unsteadiness(np.column_stack([smooth.sum(axis=1) / np.sqrt(smooth.shape[1]), mfcc[:, :7]])) / 1.25,
        _onsets(_level_db(bands[:, _BURST_BANDS])) / 0.75,
        before_db / 7,
        (long_after_db - long_before_db) / 15,
    ]
    return Vectors(np.column_stack(columns), audible)


def _level_db(bands: Doubles) -> Doubles:
    return 10 * np.log10((10 ** (bands / 10)).sum(axis=1))


def _loudest_before(vowel_db: Doubles, frames: int) -> Doubles:
    """The greatest of the `frames` values up to each one."""
    return maximum_filter1d(vowel_db, frames, origin=(frames - 1) // 2, mode="nearest")


def _unsteadiness(outline: Doubles) -> Doubles:
    """The logarithm of the spectrum's variance over 0.2 s."""
    variance = uniform_filter1d(outline**2, 9, axis=0) - uniform_filter1d(outline, 9, axis=0) ** 2
    return np.log(variance.sum(axis=1) + 4)


def _onsets(level_db: Doubles) -> Doubles:
    """The logarithm of the mean rise in level over 0.5 s."""
    return np.log(uniform_filter1d(np.clip(np.diff(level_db, prepend=level_db[0]), 0, 12), 21) + 0.2)
