"""YIN (de Cheveigné and Kawahara, 2002), returning the aperiodicity that librosa's version discards."""

import numba
import numpy as np

from cryproc.features.base import Floats

_THRESHOLD = 0.1
"""The first dip under this is taken for the period, as in the paper; failing that, the deepest dip."""
_LAGS_AT_ONCE = 6


def lag_count(rate_hz: int, min_hz: float) -> int:
    """How many lags are computed, and so how many samples `yin` needs beyond its frames."""
    return -(-(int(rate_hz / min_hz) + 2) // _LAGS_AT_ONCE) * _LAGS_AT_ONCE


def yin(samples: Floats, *, hop: int, rate_hz: int, min_hz: float, max_hz: float) -> tuple[Floats, Floats]:
    """F0 in Hz and aperiodicity (0 to 1) of frames two hops long.

    `samples` holds `(frames + 1) * hop + lag_count(rate_hz, min_hz)` values. Silence has F0 0 and aperiodicity 1.
    """
    lags = lag_count(rate_hz, min_hz)
    frames = (len(samples) - lags) // hop - 1
    f0_hz, aperiodicity = np.empty((2, frames), np.float32)
    _track(samples, hop, lags, int(rate_hz / max_hz), int(rate_hz / min_hz), rate_hz, f0_hz, aperiodicity)
    return f0_hz, aperiodicity


@numba.njit(cache=True, fastmath=True, nogil=True)
def _differences(samples: Floats, hop: int, out: Floats) -> None:
    """The squared difference of the first `hop` samples at each lag. Six lags share each load."""
    for lag in range(0, len(out), _LAGS_AT_ONCE):
        shifted = samples[lag:]
        a = b = c = d = e = f = np.float32(0)
        for j in range(hop):
            x = samples[j]
            a += (x - shifted[j]) ** 2
            b += (x - shifted[j + 1]) ** 2
            c += (x - shifted[j + 2]) ** 2
            d += (x - shifted[j + 3]) ** 2
            e += (x - shifted[j + 4]) ** 2
            f += (x - shifted[j + 5]) ** 2
        out[lag], out[lag + 1], out[lag + 2], out[lag + 3], out[lag + 4], out[lag + 5] = a, b, c, d, e, f


@numba.njit(cache=True, fastmath=True, nogil=True)
def _dip(curve: Floats) -> int:
    """The bottom of the first dip under the threshold, or else the lowest point."""
    lowest = curve[0]
    for lag in range(len(curve)):
        lowest = curve[lag] if curve[lag] < lowest else lowest
    best = 0
    while curve[best] >= _THRESHOLD and curve[best] > lowest:
        best += 1
    while best + 1 < len(curve) and curve[best + 1] < curve[best]:
        best += 1
    return best


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _track(
    samples: Floats, hop: int, lags: int, shortest: int, longest: int, rate_hz: int, f0_hz: Floats, aperiodicity: Floats
) -> None:
    # Neighbouring frames share a hop, so each hop's differences are computed once.
    earlier, later = np.empty(lags, np.float32), np.empty(lags, np.float32)
    totals, curve = np.empty(lags, np.float32), np.empty(lags, np.float32)
    _differences(samples, hop, earlier)
    for frame in range(len(f0_hz)):
        _differences(samples[(frame + 1) * hop :], hop, later)
        total = np.float32(0)
        for lag in range(1, lags):
            total += earlier[lag] + later[lag]
            totals[lag] = total
        for lag in range(1, lags):
            tiny = np.float32(1e-20)
            curve[lag] = ((earlier[lag] + later[lag]) * np.float32(lag) + tiny) / (totals[lag] + tiny)
        best = shortest + _dip(curve[shortest : longest + 1])
        before, at, after = (
            earlier[best - 1] + later[best - 1],
            earlier[best] + later[best],
            earlier[best + 1] + later[best + 1],
        )
        bend = before - 2 * at + after
        shift = min(max(0.5 * (before - after) / bend, -1.0), 1.0) if bend > 0 else 0.0
        f0_hz[frame] = rate_hz / (best + shift) if total > 0 else 0.0
        aperiodicity[frame] = min(curve[best], 1.0)
        earlier, later = later, earlier
