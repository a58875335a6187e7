"""Rounding features to the precision at which they are stored."""

import numba
import numpy as np
from numpy.typing import NDArray

_DROPPED_BITS = 13
_EXPONENT_SHIFT = (127 - 15) << 23
_INFINITY = 0x7C00


def quantised(values: NDArray[np.floating], step: float) -> NDArray[np.float16]:
    """Finite values rounded to multiples of `step`, which is at least 2 ** -14, and then to float16.

    >>> quantised(np.array([0.1, -0.2, 1000.3]), 1 / 4).tolist()
    [0.0, -0.25, 1000.0]
    """
    rounded = np.multiply(values, 1 / step, order="C")
    np.rint(rounded, out=rounded)
    rounded *= step
    halves = np.empty(values.shape, np.float16)
    _narrow(rounded.astype(np.float32, copy=False).ravel().view(np.int32), halves.ravel().view(np.uint16))
    return halves


@numba.njit(cache=True, nogil=True)
def _narrow(singles: NDArray[np.int32], halves: NDArray[np.uint16]) -> None:
    """The bits of float32 values as those of float16, ties to even. NumPy's own conversion is not vectorised."""
    for i in range(len(singles)):
        size = (singles[i] & 0x7FFFFFFF) - _EXPONENT_SHIFT
        size = np.int32(size + (1 << _DROPPED_BITS - 1) - 1 + (size >> _DROPPED_BITS & 1)) >> _DROPPED_BITS
        halves[i] = (singles[i] >> 16 & 0x8000) | (0 if size < 0 else _INFINITY if size > _INFINITY else size)
