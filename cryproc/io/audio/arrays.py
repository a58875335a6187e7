"""Audio that is already in memory."""

import io
import wave

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cryproc.errors import AudioError, UsageError
from cryproc.io.audio.reader import Audio
from cryproc.io.audio.samples import float_gain, to_float
from cryproc.io.audio.source import AudioInfo

_SCALE_PROBES = 100_000


class _ArraySource:
    def __init__(self, values: NDArray, rate_hz: int) -> None:
        self.info = AudioInfo(rate_hz, values.shape[1], "array", len(values) / rate_hz if rate_hz else 0, seekable=True)
        self._values = values
        # Python's own integers become int64, whose range says nothing about full scale.
        self._as_float = values.dtype.kind == "f" or values.itemsize == 8
        self._gain = float_gain(values[:: len(values) // _SCALE_PROBES + 1]) if self._as_float else 1.0

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        values = self._values[start:stop]
        return to_float(values.astype(np.float64) if self._as_float else values, gain=self._gain)[0]

    def faults(self, start: int, stop: int) -> tuple[int, int]:
        return 0, 0


def to_mono(samples: ArrayLike, rate_hz: int, target_hz: int) -> NDArray[np.float32]:
    """Mix and resample an array exactly as a file would be. Non-finite values become silence.

    `samples` holds integers or floats, with shape (frames,), (frames, channels) or (channels, frames); the shorter
    axis is taken for the channels.

    >>> to_mono(np.zeros((2, 48000), np.int16), 48000, 16000).shape
    (16000,)
    """
    values = np.asarray(samples)
    if values.dtype.kind not in "iuf" or values.ndim not in (1, 2):
        raise UsageError(f"audio must be real numbers in one or two dimensions, not {values.dtype} {values.shape}")
    if not float(rate_hz).is_integer():
        raise UsageError(f"the sample rate must be a whole number of hertz, not {rate_hz}")
    if not values.size:
        return np.empty(0, np.float32)
    values = values.reshape(len(values), -1)
    if values.shape[1] > len(values):
        values = values.T
    try:
        audio = Audio(_ArraySource(values, int(rate_hz)))
    except AudioError as error:
        raise UsageError(str(error)) from None
    return np.concatenate([np.empty(0, np.float32), *audio.blocks(target_hz)])


def write_wav(samples: NDArray[np.floating], rate_hz: int) -> bytes:
    """A 16-bit WAV file of finite mono samples. Sound past full scale is turned down to fit, not clipped."""
    scaled = samples * (32768 / max(float(np.abs(samples).max(initial=0)), 1))
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate_hz, len(samples), "NONE", ""))
        writer.writeframes(np.rint(scaled).clip(-32768, 32767).astype(np.int16).tobytes())
    return file.getvalue()
