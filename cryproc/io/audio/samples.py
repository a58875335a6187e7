"""Stored sample values to finite float32 with full scale at 1."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

_CEILING = 1e9
"""Stray float values are held to this, so that no later sum of squares overflows."""
_USUAL_PEAKS = (1e-7, 64.0)


@njit(cache=True, nogil=True)
def unpack_24_bit(data: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Little-endian three-byte integers."""
    samples = np.empty(len(data) // 3, np.float32)
    for i in range(len(samples)):
        word = np.int32(
            np.uint32(data[3 * i]) << 8 | np.uint32(data[3 * i + 1]) << 16 | np.uint32(data[3 * i + 2]) << 24
        )
        samples[i] = np.float32(word) * np.float32(2.0**-31)
    return samples


def interleave(planes: Sequence[NDArray]) -> NDArray:
    """The values of equally long planes in turn.

    >>> interleave([np.array([1, 2]), np.array([3, 4])]).tolist()
    [1, 3, 2, 4]
    """
    if len(planes) == 2:  # NumPy takes four times as long over the usual case.
        return _alternate(planes[0], planes[1])
    return planes[0] if len(planes) == 1 else np.stack(planes, axis=1).ravel()


@njit(cache=True, nogil=True)
def _alternate(left: NDArray, right: NDArray) -> NDArray:
    both = np.empty(2 * len(left), left.dtype)
    for i in range(len(left)):
        both[2 * i], both[2 * i + 1] = left[i], right[i]
    return both


def to_float(values: NDArray, *, gain: float = 1.0) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """The samples of (frames, channels) integers or floats, and the frame of each non-finite one that was silenced."""
    if values.dtype.kind in "iu":
        samples = values.astype(np.float32, order="C")
        samples *= np.float32(2.0 ** (1 - 8 * values.itemsize))
        if values.dtype.kind == "u":
            samples -= 1
        return samples, np.empty(0, np.intp)
    if gain == 1 and values.size and float(values.min()) >= -_CEILING and float(values.max()) <= _CEILING:
        return np.require(values, np.float32, ["C", "A", "W"]), np.empty(0, np.intp)
    finite = np.isfinite(values)
    with np.errstate(over="ignore"):
        scaled = np.where(finite, values, 0).astype(np.float64) * gain
    return scaled.clip(-_CEILING, _CEILING).astype(np.float32, order="C"), np.nonzero(~finite)[0]


def float_gain(values: NDArray) -> float:
    """1 for floats on the usual scale. For another, such as that of 16-bit integers, a power of two that fits it."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    peak = float(np.quantile(sizes, 0.99, method="lower")) if sizes.size else 1.0
    if _USUAL_PEAKS[0] <= peak <= _USUAL_PEAKS[1]:
        return 1.0
    return 2.0 ** min(-3 - int(np.frexp(peak)[1]), 1000)
