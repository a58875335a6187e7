"""Mel filters and the cepstral transform. Importing librosa for these two matrices would cost over a second."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LINEAR_HZ_PER_MEL = 200 / 3
_KNEE_HZ = 1000.0
_LOG_STEP = np.log(6.4) / 27


def slaney_edges_hz(bands: int, low_hz: float, high_hz: float) -> NDArray[np.float64]:
    """The `bands + 2` corners of triangles spaced evenly on Slaney's mel scale, which is librosa's default."""
    knee = _KNEE_HZ / _LINEAR_HZ_PER_MEL
    low, high = (
        hz / _LINEAR_HZ_PER_MEL if hz < _KNEE_HZ else knee + np.log(hz / _KNEE_HZ) / _LOG_STEP
        for hz in (low_hz, high_hz)
    )
    mels = np.linspace(low, high, bands + 2)
    return np.where(mels < knee, mels * _LINEAR_HZ_PER_MEL, _KNEE_HZ * np.exp(_LOG_STEP * (mels - knee)))


def triangles(edges_hz: ArrayLike, *, rate_hz: int, fft_size: int) -> NDArray[np.float32]:
    """Triangular filters with a peak of 1, shape (bands, fft_size // 2 + 1)."""
    edges = np.asarray(edges_hz)[:, None]
    bins_hz = np.fft.rfftfreq(fft_size, 1 / rate_hz)
    rising = (bins_hz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - bins_hz) / (edges[2:] - edges[1:-1])
    return np.maximum(np.minimum(rising, falling), 0).astype(np.float32)


def cosines(orders: ArrayLike, bands: int) -> NDArray[np.float64]:
    """The unscaled DCT-II basis of the given orders, shape (bands, orders)."""
    return np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.asarray(orders)))
