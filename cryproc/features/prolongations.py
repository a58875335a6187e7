"""The front end of Wiśniewski et al. (2007), section 2."""

import numpy as np
from numpy.typing import NDArray

from cryproc.features import mel
from cryproc.features.base import FeatureSet, Floats, Variable

RATE_HZ = 22050
FRAME = 512
BANDS = 20
_FLOOR_DB = -140.0
_DCT = mel.cosines(np.arange(1, BANDS + 1), BANDS) * np.sqrt(2 / BANDS)
_EDGES_HZ = 700 * ((1 + RATE_HZ / 2 / 700) ** np.linspace(0, 1, BANDS + 2) - 1)
"""Evenly spaced on the paper's scale, 2595 log(1 + f / 700)."""
CENTRES_HZ = _EDGES_HZ[1:-1]


def cepstra(log_mel: NDArray[np.floating]) -> NDArray[np.float64]:
    """The paper's MFCCs 1 to 20 in dB, shape (frames, 20). They ignore the level, and the last is always zero."""
    return log_mel @ _DCT


class ProlongationFeatures(FeatureSet):
    """Twenty mel bands and twenty MFCCs from frames of 512 samples that do not overlap."""

    name = "prolongations"

    def __init__(self) -> None:
        self.rate_hz, self.hop, self.margin = RATE_HZ, FRAME, 0
        self.settings = {"rate_hz": RATE_HZ, "frame": FRAME, "bands": BANDS}
        self._window = np.hamming(FRAME)
        filters = mel.triangles(_EDGES_HZ, rate_hz=RATE_HZ, fft_size=FRAME)
        self._filters = filters.T * 2 / (FRAME * np.sum(self._window**2))
        self.variables = {
            "log_mel": Variable("power in each mel band", "dB", 1 / 8, ("band_hz", CENTRES_HZ)),
            "mfcc": Variable("mel-frequency cepstrum", "dB", 1 / 8, ("coefficient", np.arange(1, BANDS + 1))),
        }

    def compute(self, padded: Floats) -> dict[str, NDArray[np.float64]]:
        spectra = np.fft.rfft(padded.reshape(-1, FRAME) * self._window)
        power = (spectra.real**2 + spectra.imag**2) @ self._filters
        log_mel = 10 * np.log10(np.maximum(power, 10 ** (_FLOOR_DB / 10)))
        return {"log_mel": log_mel, "mfcc": cepstra(log_mel)}
