"""Harmonics-to-noise ratio, jitter and shimmer, by Praat's definitions and with its standard settings."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.features.boersma import PEAK_REACH, refine_peak, vertex
from cryproc.measures.definitions import RATE_HZ
from cryproc.measures.track import HOP

_HARMONICITY_WINDOW = RATE_HZ // 75
_PERIOD_SEARCH = 2
"""The cross-correlation's peak is sought this many samples either side of the tracked period."""
_HIGHEST_CORRELATION = 1 - 1e-6
_LEAST_PULSE_CORRELATION = 0.3
_PERIOD_FACTOR = 1.3
_AMPLITUDE_FACTOR = 1.6
"""Successive periods, or amplitudes, that differ by more than these factors are not compared."""
_FEWEST_COMPARISONS = 10


def voice_quality(samples: Floats, f0_hz: Floats, unit: slice) -> dict[str, float]:
    """The measures of the voiced frames in `unit`; the arrays are those of a `Track`."""
    pulses = np.empty((unit.stop - unit.start) * HOP // 3 + 2)
    count = _find_pulses(samples, f0_hz, unit.start, unit.stop, pulses)
    jitter, shimmer = _perturbation(samples, pulses[:count])
    hnr_db = _harmonicity(samples, f0_hz, unit.start, unit.stop, _HARMONICITY_WINDOW)
    return {"hnr_db": hnr_db, "jitter_percent": 100 * jitter, "shimmer_percent": 100 * shimmer}


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _correlate(samples: Floats, start: int, length: int, first: int, count: int, out: Floats) -> None:
    """Normalised correlation of `length` samples from `start` with as many from `first`, `first + 1` and so on.

    `out` has room for `count` rounded up to a multiple of four, as four lags share each load.
    """
    own, other = samples[start:], samples[first:]
    own_energy = other_energy = np.float32(0)
    for j in range(length):
        own_energy += own[j] * own[j]
        other_energy += other[j] * other[j]
    for lag in range(0, count, 4):
        shifted = other[lag:]
        a = b = c = d = np.float32(0)
        for j in range(length):
            a += own[j] * shifted[j]
            b += own[j] * shifted[j + 1]
            c += own[j] * shifted[j + 2]
            d += own[j] * shifted[j + 3]
        out[lag], out[lag + 1], out[lag + 2], out[lag + 3] = a, b, c, d
    energy = float(other_energy)
    for lag in range(count):
        out[lag] /= math.sqrt(max(float(own_energy) * energy, 1e-36))
        energy += other[lag + length] * other[lag + length] - other[lag] * other[lag]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _harmonicity(samples: Floats, f0_hz: Floats, start: int, stop: int, window: int) -> float:
    """Mean over the voiced frames of the periodic over the aperiodic power, in dB."""
    centre = PEAK_REACH + _PERIOD_SEARCH
    curve = np.empty(2 * centre + 4, np.float32)
    total, frames = 0.0, 0
    for frame in range(start, stop):
        if f0_hz[frame] == 0:
            continue
        period = int(RATE_HZ / f0_hz[frame] + 0.5)
        left = frame * HOP + (HOP - window - period) // 2
        _correlate(samples, left, window, left + period - centre, len(curve) - 3, curve)
        best = centre
        for index in range(centre - _PERIOD_SEARCH, centre + _PERIOD_SEARCH + 1):
            if curve[index] > curve[best]:
                best = index
        height = curve[best]
        if height >= curve[best - 1] and height >= curve[best + 1]:
            height = refine_peak(curve, best)[1]
        if height > 1:
            height = 1 / height
        if height > 0:
            height = min(height, _HIGHEST_CORRELATION)
            total += 10 * math.log10(height / (1 - height))
            frames += 1
    return total / frames if frames else math.nan


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _next_pulse(samples: Floats, pulse: float, period: float, curve: Floats) -> tuple[float, float]:
    """Where the cycle around `pulse` best repeats, 0.8 to 1.25 periods later, and the correlation there."""
    left, right = int(pulse - period / 2 + 0.5), int(pulse + period / 2 + 0.5)
    first = int(pulse + 0.3 * period)
    count = int(pulse + 0.75 * period) + 2 - first
    _correlate(samples, left, right - left + 1, first, count, curve)
    best, height = 0, np.float32(-1)
    for lag in range(1, count - 1):
        if curve[lag] > height and curve[lag] >= curve[lag - 1] and curve[lag] >= curve[lag + 1]:
            best, height = lag, curve[lag]
    if best == 0:
        return pulse + period, -1.0
    shift, top = vertex(curve[best - 1], curve[best], curve[best + 1])
    return pulse + first + best + shift - left, top


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _find_pulses(samples: Floats, f0_hz: Floats, start: int, stop: int, pulses: NDArray[np.float64]) -> int:
    """Fill `pulses` with the position of each glottal cycle, -1 at each break, and return how many were written.

    A run of pulses starts at the waveform's extreme, and each cycle is then found by its likeness to the last.
    """
    curve = np.empty(HOP, np.float32)
    count, pulse, following = 0, float(start * HOP), False
    while pulse < stop * HOP and count < len(pulses) - 1:
        frame = int(pulse) // HOP
        if f0_hz[frame] == 0:
            pulse, following = float((frame + 1) * HOP), False
            continue
        period = RATE_HZ / f0_hz[frame]
        if not following:
            extreme = int(pulse)
            for j in range(int(pulse), int(pulse + period) + 1):
                if abs(samples[j]) > abs(samples[extreme]):
                    extreme = j
            pulses[count], pulse = -1.0, float(extreme)
            count += 1
        pulses[count] = pulse
        count += 1
        pulse, correlation = _next_pulse(samples, pulse, period, curve)
        following = correlation > _LEAST_PULSE_CORRELATION
    return count


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _amplitude(samples: Floats, pulse: float, before: float, after: float) -> float:
    """Root mean square around a pulse, under a Hann window that reaches `before` and `after` samples from it."""
    total = weight = 0.0
    for j in range(int(pulse - before) + 1, int(pulse + after) + 1):
        phase = (j - pulse) / (before if j < pulse else after)
        square = phase * phase
        # cos(pi / 2 * phase) to within 0.001, at a fraction of the cost.
        root = 1 - square * (1.2247 - 0.2247 * square)
        window = root * root
        total += (samples[j] * window) ** 2
        weight += window * window
    return math.sqrt(total / weight) if weight > 0 else 0.0


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _perturbation(samples: Floats, pulses: NDArray[np.float64]) -> tuple[float, float]:
    """Local jitter and shimmer, as fractions."""
    period_changes = periods = amplitude_changes = amplitudes = last_amplitude = 0.0
    period_count = amplitude_count = 0
    for j in range(1, len(pulses) - 1):
        before, after = pulses[j] - pulses[j - 1], pulses[j + 1] - pulses[j]
        unbroken = pulses[j - 1] >= 0 and pulses[j] >= 0 and pulses[j + 1] >= 0
        if not unbroken or before > _PERIOD_FACTOR * after or after > _PERIOD_FACTOR * before:
            last_amplitude = 0.0
            continue
        period_changes += abs(after - before)
        periods += (before + after) / 2
        period_count += 1
        amplitude = _amplitude(samples, pulses[j], 0.2 * before, 0.2 * after)
        if amplitude < _AMPLITUDE_FACTOR * last_amplitude and last_amplitude < _AMPLITUDE_FACTOR * amplitude:
            amplitude_changes += abs(amplitude - last_amplitude)
            amplitudes += (amplitude + last_amplitude) / 2
            amplitude_count += 1
        last_amplitude = amplitude
    jitter = period_changes / periods if period_count >= _FEWEST_COMPARISONS else math.nan
    return jitter, amplitude_changes / amplitudes if amplitude_count >= _FEWEST_COMPARISONS else math.nan
