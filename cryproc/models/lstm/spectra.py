"""Mixing and altering sounds as mel-band power, shape (frames, bands), which needs no audio and costs little."""

import numpy as np
from numpy.typing import NDArray

from cryproc.features import mel
from cryproc.features.base import Floats
from cryproc.models.lstm.network import BANDS

_DB_PER_NEPER = np.float32(10 / np.log(10))
_LEAST_POWER = np.float32(1e-14)
_RIPPLES = (mel.cosines(np.arange(1, 13), BANDS) / np.arange(1, 13) ** 0.6).astype(np.float32)


def to_power(level_db: Floats) -> Floats:
    return np.exp(level_db / _DB_PER_NEPER)


def to_db(power: Floats) -> Floats:
    return np.log(np.maximum(power, _LEAST_POWER)) * _DB_PER_NEPER


def gain(rng: np.random.Generator, low_db: float, high_db: float) -> float:
    """A random factor on power."""
    return 10 ** (rng.uniform(low_db, high_db) / 10)


def colour(rng: np.random.Generator, spread_db: float) -> Floats:
    """A random smooth frequency response, shape (bands,), that strays by about `spread_db` and averages 1."""
    response = to_power(_RIPPLES @ rng.standard_normal(_RIPPLES.shape[1], np.float32) * np.float32(spread_db / 1.2))
    return response / response.mean()


def smooth(values: Floats, frames: int) -> Floats:
    """The centred moving average of a track over an odd number of frames."""
    return np.convolve(np.pad(values, frames // 2, "edge"), np.full(frames, 1 / frames, np.float32), "valid")


def loudness(power: Floats) -> float:
    """The total power of a sound's loud part: the 90th percentile over 0.1 s, or near the peak of a brief sound."""
    levels = np.sort(smooth(power.sum(axis=1), 9))
    return float(max(levels[len(levels) * 9 // 10], levels[-1] / 16, _LEAST_POWER))


def excerpt(rng: np.random.Generator, available: int, frames: int, pace: float = 1.0) -> NDArray[np.intp]:
    """The indices of at most `frames` frames from a random place, played `pace` times as fast at the same pitch."""
    index = (np.arange(min(frames, max(int(available / pace), 1))) * pace).astype(np.intp)
    return index + rng.integers(available - index[-1])


def looped(rng: np.random.Generator, power: Floats, frames: int) -> Floats:
    """Exactly `frames` frames of a steady sound, from a random place, going round if need be."""
    return power[(rng.integers(len(power)) + np.arange(frames)) % len(power)]


def combine(rng: np.random.Generator, first: Floats, second: Floats) -> Floats:
    """The power of two sounds together, with the random interference that their waveforms would have."""
    interference = (rng.random(first.shape, np.float32) - np.float32(0.5)) * np.float32(2.6)
    return first + second + interference * np.sqrt(first) * np.sqrt(second)
