"""Decoded frames joined into arrays, because converting frames one by one would cost more than decoding them."""

from collections.abc import Iterator
from typing import NamedTuple

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from cryproc.io.audio.arrays import to_mono
from cryproc.io.audio.decoding import Placed
from cryproc.io.audio.samples import interleave, to_float
from cryproc.io.audio.source import check_layout

_PIECE_SAMPLES = 100_000
_DTYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class Piece(NamedTuple):
    """Decoded samples from frame `start` on. A piece without samples marks damage."""

    start: int
    samples: NDArray[np.float32]
    nonfinite: NDArray[np.intp]

    @property
    def stop(self) -> int:
        return self.start + len(self.samples)


def pieces(frames: Iterator[Placed], rate_hz: int, channels: int) -> Iterator[Piece]:
    """The frames at this rate and in this many channels: files that were joined may change both on the way."""
    run = kind = None
    for position, frame in frames:
        new_kind = frame and (frame.sample_rate, frame.format.name, frame.layout.name)
        if run and new_kind != kind:
            yield from run.take(last=True)
            run = None
        if frame is None:
            yield Piece(position, np.empty((0, channels), np.float32), np.empty(0, np.intp))
            continue
        if run is None:
            run, kind = _Run(frame, position, rate_hz, channels), new_kind
        if run.add(frame):
            yield from run.take(last=False)
    if run:
        yield from run.take(last=True)


class _Run:
    """Frames like `first` that follow each other without a gap, from `start` on."""

    def __init__(self, first: av.AudioFrame, start: int, rate_hz: int, channels: int) -> None:
        self._own_hz, self._own_channels = first.sample_rate, first.layout.nb_channels
        check_layout(self._own_hz, self._own_channels)
        self._start, self._channels = start, channels
        self._dtype = _DTYPES[first.format.packed.name]
        self._planes = self._own_channels if first.format.is_planar else 1
        self._resampler = None if self._own_hz == rate_hz else soxr.ResampleStream(self._own_hz, rate_hz, channels)
        self._fifo = av.AudioFifo()

    def add(self, frame: av.AudioFrame) -> bool:
        """Returns whether there is enough for a piece."""
        frame.pts = None  # The FIFO refuses timestamps that do not count its samples.
        self._fifo.write(frame)
        return self._fifo.samples * self._own_channels >= _PIECE_SAMPLES

    def take(self, *, last: bool) -> Iterator[Piece]:
        samples, nonfinite = to_float(self._read())
        if self._own_channels != self._channels:
            samples = np.repeat(to_mono(samples, self._own_hz, self._own_hz)[:, None], self._channels, axis=1)
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last=last)
        if len(samples):
            yield Piece(self._start, samples, self._start + nonfinite)
            self._start += len(samples)

    def _read(self) -> NDArray:
        """Everything in the FIFO, shape (frames, channels)."""
        whole = self._fifo.read()
        if whole is None:
            return np.empty((0, self._own_channels), self._dtype)
        count = whole.samples * self._own_channels // self._planes
        # In some releases of PyAV, `planes` looks past its table with eight channels or more.
        planes = [av.audio.plane.AudioPlane(whole, number) for number in range(self._planes)]
        values = interleave([np.frombuffer(plane, self._dtype, count) for plane in planes])  # type: ignore[call-overload]
        return values.reshape(-1, self._own_channels)
