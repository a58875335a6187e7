"""Syllabic energy and Boersma pitch: the front end of Coro et al. (2023), section 2.3."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cryproc.features.base import FeatureSet, Floats, Variable
from cryproc.features.boersma import find_candidates
from cryproc.settings.coro import CoroSettings

RATE_HZ = 8000
FLOOR_DB = -140.0
_SHAPING = {"step_s", "energy_window_s", "pitch_window_s", "pitch_min_hz", "pitch_max_hz", "pre_emphasis"}


class CoroFeatures(FeatureSet):
    """Energy and pitch, with three by-products of the pitch analysis that tell a voice from a beep."""

    name = "coro"

    def __init__(self, settings: CoroSettings | None = None) -> None:
        self._chosen = chosen = settings or CoroSettings()
        self.settings = {name: float(getattr(chosen, name)) for name in sorted(_SHAPING)}
        self.rate_hz = RATE_HZ
        self.hop = round(chosen.step_s * RATE_HZ)
        self.margin = round(max(chosen.energy_window_s, chosen.pitch_window_s) * RATE_HZ / 2) + 2
        self.variables = {
            "energy_db": Variable("syllabic energy, as mean square after pre-emphasis", "dB", 1 / 16),
            "f0_hz": Variable("Boersma's best pitch candidate; 0 where there is none", "Hz", 1 / 8),
            "periodicity": Variable("the autocorrelation at that candidate's period", "1", 1 / 1024),
            "centroid_hz": Variable("the spectrum's centre of gravity", "Hz", 2),
            "purity": Variable("the share of power in the strongest spectral line", "1", 1 / 1024),
        }

    def compute(self, padded: Floats) -> dict[str, Floats]:
        chosen = self._chosen
        samples = padded.astype(np.float32)
        samples[1:] -= np.float32(chosen.pre_emphasis) * padded[:-1]
        syllables = self._windows(samples, chosen.energy_window_s)
        energy = np.einsum("ij,ij->i", syllables, syllables, dtype=np.float64) / syllables.shape[1]
        found = find_candidates(
            self._windows(samples, chosen.pitch_window_s),
            rate_hz=RATE_HZ,
            min_hz=chosen.pitch_min_hz,
            max_hz=chosen.pitch_max_hz,
            count=1,
        )
        power = found.power
        total = np.maximum(power.sum(axis=1), np.float32(1e-20))
        line = np.clip(power.argmax(axis=1), 2, power.shape[1] - 3)[:, None] + np.arange(-2, 3)
        return {
            "energy_db": 10 * np.log10(np.maximum(energy, 10 ** (FLOOR_DB / 10))),
            "f0_hz": found.f0_hz[:, 0],
            "periodicity": found.strength[:, 0],
            "centroid_hz": np.einsum("ij,j->i", power, np.linspace(0, RATE_HZ / 2, power.shape[1], dtype="f4")) / total,
            "purity": np.take_along_axis(power, line, axis=1).sum(axis=1) / total,
        }

    def _windows(self, samples: Floats, length_s: float) -> Floats:
        """A window centred on each hop."""
        length, count = round(length_s * RATE_HZ), (len(samples) - 2 * self.margin) // self.hop
        return sliding_window_view(samples[self.margin + (self.hop - length) // 2 :], length)[:: self.hop][:count]
