"""The front end of Naithani et al. (2018), section 2.1, with the log-mel bands that the network reads."""

from collections.abc import Mapping

import numba
import numpy as np
import scipy.fft
from numpy.typing import NDArray

from cryproc.features import mel, normalisation, yin
from cryproc.features.base import FeatureSet, Floats, Sums, Variable
from cryproc.settings.features import FeatureSettings

FLOOR_DB = -140.0
"""The level of digital silence. It is fixed, so that no value depends on the rest of the recording."""
_FLOOR_POWER = np.float32(10 ** (FLOOR_DB / 10))
_BLOCK_FRAMES = 96
"""Frames transformed at once: few enough to stay in the processor's cache."""


class CryFeatures(FeatureSet):
    """MFCCs, log-mel bands and energy from one spectrum, and F0 and aperiodicity from YIN.

    Levels are mean-square power in decibels: a full-scale sine has an energy of -3 dB.
    """

    name = "cry"
    summarised = ("mfcc", "energy_db", "f0_hz", "aperiodicity")

    def __init__(self, settings: FeatureSettings | None = None) -> None:
        self._chosen = chosen = settings or FeatureSettings()
        self.settings = chosen.model_dump(mode="json")
        self.rate_hz = chosen.rate_hz
        self.hop = round(chosen.frame_s * chosen.rate_hz / 2)
        self._lags = yin.lag_count(chosen.rate_hz, chosen.f0_min_hz)
        self.margin = self.hop + self._lags
        length = 2 * self.hop
        self._fft_size = 1 << (length - 1).bit_length()
        self._window = np.hamming(length + 1)[:-1].astype(np.float32)

        stored_edges = mel.slaney_edges_hz(chosen.mel_bands, chosen.min_hz, chosen.mel_max_hz)
        cepstral_edges = mel.slaney_edges_hz(chosen.mfcc_bands, chosen.min_hz, chosen.mfcc_max_hz)
        stored, cepstral = (
            mel.triangles(edges, rate_hz=self.rate_hz, fft_size=self._fft_size)
            for edges in (stored_edges, cepstral_edges)
        )
        filters = np.vstack([stored, cepstral, cepstral.sum(axis=0)])
        self._bands = len(filters)
        self._bins = int(np.flatnonzero(filters.any(axis=0))[-1]) + 1
        self._taps = np.argwhere(filters).astype(np.uint32)
        self._weights = filters[filters != 0] * np.float32(2 / (self._fft_size * np.sum(self._window**2)))
        basis = mel.cosines(np.arange(chosen.mfccs), chosen.mfcc_bands)
        self._dct = (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)

        self.variables = {
            "log_mel": Variable("power in each mel band", "dB", 1 / 4, ("band_hz", stored_edges[1:-1])),
            "mfcc": Variable("mel-frequency cepstrum", "dB", 1 / 8, ("coefficient", np.arange(chosen.mfccs))),
            "energy_db": Variable("power within the cepstral bands", "dB", 1 / 16),
            "f0_hz": Variable("YIN's fundamental frequency, voiced or not; 0 in digital silence", "Hz", 1 / 2),
            "aperiodicity": Variable("YIN's share of aperiodic power", "1", 1 / 1024),
        }

    def compute(self, padded: Floats) -> dict[str, Floats]:
        chosen, hop = self._chosen, self.hop
        count = (len(padded) - 2 * self.margin) // hop
        first = self.margin - hop // 2
        levels_db = self._levels_db(padded[first:], count)
        f0_hz, aperiodicity = yin.yin(
            padded[first - self._lags // 2 :][: (count + 1) * hop + self._lags],
            hop=hop,
            rate_hz=self.rate_hz,
            min_hz=chosen.f0_min_hz,
            max_hz=chosen.f0_max_hz,
        )
        return {
            "log_mel": levels_db[:, : chosen.mel_bands],
            "mfcc": levels_db[:, chosen.mel_bands : -1] @ self._dct,
            "energy_db": levels_db[:, -1],
            "f0_hz": f0_hz,
            "aperiodicity": aperiodicity,
        }

    def summarise(self, variables: Mapping[str, Floats]) -> Sums:
        return normalisation.summarise(variables)

    def _levels_db(self, samples: Floats, count: int) -> Floats:
        levels = np.empty((count, self._bands), np.float32)
        windowed = np.zeros((_BLOCK_FRAMES, self._fft_size), np.float32)
        for start in range(0, count, _BLOCK_FRAMES):
            block = windowed[: count - start]
            _apply_window(samples[start * self.hop :], self.hop, self._window, block)
            _band_powers(scipy.fft.rfft(block), self._bins, self._taps, self._weights, levels[start:][: len(block)])
        np.log(levels, out=levels)
        levels *= np.float32(10 / np.log(10))
        return levels


@numba.njit(cache=True, nogil=True)
def _apply_window(samples: Floats, hop: int, window: Floats, out: Floats) -> None:
    for frame in range(len(out)):
        own = samples[frame * hop :]
        for j in range(len(window)):
            out[frame, j] = own[j] * window[j]


@numba.njit(cache=True, fastmath={"contract"}, nogil=True)
def _band_powers(
    spectra: NDArray[np.complex64], bins: int, taps: NDArray[np.uint32], weights: Floats, out: Floats
) -> None:
    """Fill `out`, shape (frames, bands). `taps` holds the band and the bin of each of the filters' non-zero `weights`.

    A matrix product would spend nearly all of its time on the zeros.
    """
    frames, bands = out.shape
    powers = np.empty((bins, frames), np.float32)
    for frame in range(frames):
        for place in range(bins):
            powers[place, frame] = spectra[frame, place].real ** 2 + spectra[frame, place].imag ** 2
    totals = np.zeros((bands, frames), np.float32)
    for tap in range(len(taps)):
        band, place, weight = taps[tap, 0], taps[tap, 1], weights[tap]
        for frame in range(frames):
            totals[band, frame] += weight * powers[place, frame]
    for frame in range(frames):
        for band in range(bands):
            out[frame, band] = max(totals[band, frame], _FLOOR_POWER)
