"""Rooms, background noise and levels."""

import numpy as np
import scipy.fft

from cryproc.features.base import Floats
from cryproc.synth.voice import noise


def at_level(samples: Floats, level_db: float, *, rate_hz: int) -> Floats:
    """Scale a sound so that its loud part, the 90th percentile of its 100 ms blocks, has the power `level_db`."""
    block = rate_hz // 10
    levels = np.pad(samples, (0, -len(samples) % block)).reshape(-1, block).std(axis=1)
    loud = max(np.percentile(levels, 90), levels.max() / 4, 1e-9)
    return samples * np.float32(10 ** (level_db / 20) / loud)


def reverberate(
    rng: np.random.Generator, samples: Floats, *, reverb_s: float, rate_hz: int, tail_db: float = -8.0
) -> Floats:
    """Add a tail that decays by 60 dB in `reverb_s` and has `tail_db` of the direct sound's energy."""
    time_s = np.arange(round(reverb_s * rate_hz)) / rate_hz
    if reverb_s < 0.01:
        return samples
    response = rng.normal(size=len(time_s)) * 10 ** (-3 * time_s / reverb_s) * (time_s > 0.003)
    response *= 10 ** (tail_db / 20) / np.linalg.norm(response)
    response[0] = 1
    size = scipy.fft.next_fast_len(len(samples) + len(response), real=True)
    spectrum = scipy.fft.rfft(samples, size) * scipy.fft.rfft(response.astype(np.float32), size)
    return scipy.fft.irfft(spectrum, size)[: len(samples)]


def ventilation(rng: np.random.Generator, length: int, *, rate_hz: int) -> Floats:
    """`length` samples of steady unit-power noise that falls by 1 to 6 dB an octave."""
    slope = rng.uniform(0.15, 1)
    return noise(rng, length, lambda hz: np.maximum(hz, 120) ** -slope, rate_hz=rate_hz)
