"""Uncompressed WAV, read straight from its bytes: the usual format of long recordings, and so the fast path."""

from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from cryproc.errors import AudioError
from cryproc.io.audio.riff import Layout
from cryproc.io.audio.samples import float_gain, to_float, unpack_24_bit
from cryproc.io.audio.source import AudioInfo

_DTYPES = {"u8": "u1", "s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "f64le": "<f8"}
_SCALE_PROBES = 5
_PROBE_BYTES = 1 << 15


class WavSource:
    """See `Source`."""

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file = file
        self._layout = layout
        self._frames = (layout.stop - layout.start) // layout.frame_bytes
        if not self._frames:
            raise AudioError("the file has a WAV header but no samples")
        claimed = layout.claimed_bytes
        self.info = AudioInfo(
            rate_hz=layout.rate_hz,
            channels=layout.channels,
            codec=f"pcm_{layout.sample_type}",
            duration_s=self._frames / layout.rate_hz,
            seekable=True,
            header_repaired=layout.repaired,
            claimed_duration_s=None if claimed is None else claimed // layout.frame_bytes / layout.rate_hz,
            start_time=layout.start_time,
        )
        self._dtype = _DTYPES.get(layout.sample_type or "")
        self._gain = self._float_gain(self._dtype) if self._dtype in ("<f4", "<f8") else 1.0
        self._nonfinite = np.empty(0, np.intp)

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        data = self._bytes(start, stop)
        if self._dtype is None:
            return unpack_24_bit(data).reshape(-1, self.info.channels)
        samples, nonfinite = to_float(data.view(self._dtype).reshape(-1, self.info.channels), gain=self._gain)
        self._nonfinite = start + nonfinite
        return samples

    def faults(self, start: int, stop: int) -> tuple[int, int]:
        return int(self._nonfinite.searchsorted(stop) - self._nonfinite.searchsorted(start)), 0

    def _bytes(self, start: int, stop: int) -> NDArray[np.uint8]:
        data = np.empty(max(min(stop, self._frames) - start, 0) * self._layout.frame_bytes, np.uint8)
        self._file.seek(self._layout.start + start * self._layout.frame_bytes)
        if self._file.readinto(data) != len(data):  # type: ignore[attr-defined]
            raise OSError("the file became shorter while it was being read")
        return data

    def _float_gain(self, dtype: str) -> float:
        """From the same few places whichever span is read, so that all spans get the same gain."""
        frames = _PROBE_BYTES // self._layout.frame_bytes
        starts = [self._frames * number // _SCALE_PROBES for number in range(_SCALE_PROBES)]
        return float_gain(np.concatenate([self._bytes(start, start + frames) for start in starts]).view(dtype))
