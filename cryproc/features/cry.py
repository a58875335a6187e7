"""The front end of Naithani et al. (2018), section 2.1, with the log-mel bands that the network reads."""

from collections.abc import Mapping

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from cryproc.features import mel, normalisation, yin
from cryproc.features.base import FeatureSet, Floats, Sums, Variable
from cryproc.settings.features import FeatureSettings

FLOOR_DB = -140.0
"""The level of digital silence. It is fixed, so that no value depends on the rest of the recording."""
_BLOCK_FRAMES = 128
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
        self._bins = int(np.flatnonzero(filters.any(axis=0))[-1]) + 1
        self._filters = filters[:, : self._bins].T * np.float32(2 / (self._fft_size * np.sum(self._window**2)))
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
        levels_db = self._levels_db(sliding_window_view(padded[first:], 2 * hop)[::hop][:count])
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

    def _levels_db(self, frames: Floats) -> Floats:
        levels = np.empty((len(frames), self._filters.shape[1]), np.float32)
        windowed = np.zeros((_BLOCK_FRAMES, self._fft_size), np.float32)
        for start in range(0, len(frames), _BLOCK_FRAMES):
            block = frames[start : start + _BLOCK_FRAMES]
            np.multiply(block, self._window, out=windowed[: len(block), : len(self._window)])
            squares = np.square(scipy.fft.rfft(windowed[: len(block)])[:, : self._bins].view(np.float32))
            np.matmul(squares[:, ::2] + squares[:, 1::2], self._filters, out=levels[start : start + len(block)])
        np.log(np.maximum(levels, np.float32(10 ** (FLOOR_DB / 10)), out=levels), out=levels)
        levels *= np.float32(10 / np.log(10))
        return levels
