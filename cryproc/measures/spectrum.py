"""Spectral centroid and formants, from the mean spectrum of a unit."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.measures.definitions import RATE_HZ, SPECTRUM_TOP_HZ

_ORDER = 7
"""Three resonances and the slope. With an eighth pole, pairs begin to follow single harmonics."""
_TOEPLITZ = np.abs(np.arange(_ORDER)[:, None] - np.arange(_ORDER))
_HIGHEST_F0_HZ = 600
"""Harmonics further apart than this sample the resonances too thinly."""
_F1_HZ = (600, 2000)
_HIGHEST_F2_HZ = 3600
_WIDEST_HZ = 600


@cache
def _frequencies(bins: int) -> NDArray[np.float64]:
    every = np.linspace(0, RATE_HZ / 2, bins)
    return every[every <= SPECTRUM_TOP_HZ]


@cache
def _to_autocorrelation(bins: int) -> NDArray[np.float64]:
    """The matrix that pre-emphasises a spectrum and gives its autocorrelation as if sampled at twice the band's top."""
    angle = np.pi * _frequencies(bins) / SPECTRUM_TOP_HZ
    return np.cos(np.arange(_ORDER + 1)[:, None] * angle) * (1.001 - np.cos(angle))


def centroid_hz(power: NDArray[np.floating]) -> float:
    """The centre of gravity of a power spectrum that spans 0 Hz to half the rate.

    Bins may be negative where noise was subtracted: clipping them would pull the result towards the noise.
    """
    frequencies = _frequencies(len(power))
    band = power[: len(frequencies)]
    total, moment = float(band.sum()), float(band @ frequencies)
    return moment / total if 0 < moment < total * SPECTRUM_TOP_HZ else math.nan


def formants(power: Floats, *, f0_hz: float) -> dict[str, float]:
    """Those of the first two formants that linear prediction can be trusted to find."""
    matrix = _to_autocorrelation(len(power))
    correlation = matrix @ power[: matrix.shape[1]]
    if f0_hz > _HIGHEST_F0_HZ or correlation[0] <= 0:
        return {}
    correlation[0] *= 1 + 1e-6
    companion = np.eye(_ORDER, k=-1)
    companion[0] = np.linalg.solve(correlation[_TOEPLITZ], correlation[1:])
    hz_per_radian = SPECTRUM_TOP_HZ / math.pi
    resonances = sorted(
        math.atan2(pole.imag, pole.real) * hz_per_radian
        for pole in np.linalg.eigvals(companion).tolist()
        if pole.imag > 0 and -2 * math.log(abs(pole)) * hz_per_radian < _WIDEST_HZ
    )
    resonances = [hz for hz in resonances if hz > max(1.5 * f0_hz, _F1_HZ[0])]
    if not resonances or resonances[0] > _F1_HZ[1]:
        return {}
    found = {"f1_hz": resonances[0]}
    if len(resonances) > 1 and resonances[1] < _HIGHEST_F2_HZ:
        found["f2_hz"] = resonances[1]
    return found
