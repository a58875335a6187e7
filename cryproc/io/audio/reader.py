"""An open recording: decode, mix and resample any span of it in bounded memory."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import soxr
from numpy.typing import NDArray

from cryproc.errors import AudioError
from cryproc.io.audio import mixing
from cryproc.io.audio.quality import Quality
from cryproc.io.audio.riff import read_layout
from cryproc.io.audio.source import Source
from cryproc.io.audio.wav import WavSource
from cryproc.io.location import Location

_BLOCK_SAMPLES = 200_000
"""Samples of all channels decoded at a time: few enough to stay in the processor's cache."""
_FILTER_REACH = 200
"""How far the resampler's filter reaches to each side, in samples at the lower of the two rates."""


class Audio:
    """`info` describes the file, and `quality` what `blocks` has yielded so far, to the nearest quarter second."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.info = source.info
        self.quality = Quality()

    def blocks(self, rate_hz: int, start: int = 0, stop: int | None = None) -> Iterator[NDArray[np.float32]]:
        """Finite mono samples from `start` to `stop`, counted at `rate_hz`, or to the end if that comes first.

        A span equals the same samples of the whole. Where the file is not seekable, ask for spans in order: going back
        decodes again from the beginning.
        """
        if start < 0:
            raise ValueError("a span cannot start before the recording")
        if stop is not None and stop <= start:
            return
        own_hz = self.info.rate_hz
        counted = (start * own_hz // rate_hz, None if stop is None else stop * own_hz // rate_hz)
        reach = 0 if own_hz == rate_hz else math.ceil(_FILTER_REACH * max(own_hz / rate_hz, 1))
        # The resampler has to start at an instant that is a whole sample at both rates.
        period = own_hz // math.gcd(own_hz, rate_hz)
        first = max(counted[0] - reach, 0) // period * period
        blocks = self._mixed(first, None if counted[1] is None else counted[1] + reach, counted)
        position = first * rate_hz // own_hz
        for block in blocks if own_hz == rate_hz else _resampled(blocks, own_hz, rate_hz):
            wanted = block[max(start - position, 0) : None if stop is None else max(stop - position, 0)]
            position += len(block)
            if len(wanted):
                yield wanted

    def _mixed(self, first: int, last: int | None, counted: tuple[int, int | None]) -> Iterator[NDArray[np.float32]]:
        """Mono from frame `first` to at least `last`. Cells that begin within `counted` are added to the quality."""
        channels = self.info.channels
        cell = self.info.rate_hz // mixing.CELLS_PER_S
        weights = np.zeros(channels, np.float32)
        position = max(first // cell - (channels > 1), 0) * cell
        while last is None or position < last:
            cells = max(_BLOCK_SAMPLES // (cell * channels), 1)
            if last is not None:
                cells = min(cells, -((position - last) // cell))
            mono, counts = mixing.mix(self._source.read(position, position + cells * cell), cell, weights)
            low = max(-((position - counted[0]) // cell), 0)
            high = cells if counted[1] is None else min(-((position - counted[1]) // cell), cells)
            if low < high:
                frames = len(mono[low * cell : high * cell])
                self._count(counts[low:high], frames, position + low * cell, position + high * cell)
            yield mono[max(first - position, 0) :]
            if len(mono) < cells * cell:
                return
            position += len(mono)

    def _count(self, counts: NDArray[np.float64], frames: int, start: int, stop: int) -> None:
        totals = counts.sum(axis=0).tolist()
        nonfinite, errors = self._source.faults(start, stop)
        self.quality += Quality(
            samples=frames * self.info.channels,
            clipped_samples=int(totals[mixing.CLIPPED]),
            nonfinite_samples=nonfinite,
            frames=frames,
            energy=totals[mixing.ENERGY],
            sounding_cells=int(totals[mixing.SOUNDING]),
            dead_cells=int(totals[mixing.DEAD]),
            inverted_cells=int(totals[mixing.INVERTED]),
            decode_errors=errors,
        )


def _resampled(blocks: Iterator[NDArray[np.float32]], from_hz: int, to_hz: int) -> Iterator[NDArray[np.float32]]:
    resampler = soxr.ResampleStream(from_hz, to_hz, 1, dtype="float32")
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


@contextmanager
def open_audio(location: Location) -> Iterator[Audio]:
    """Open a recording by its content, whatever its name.

    AudioError gives the cause where the content is at fault. Errors of the disk or of S3 pass through unchanged.
    """
    with location.open() as file:
        size = file.seek(0, 2)
        if not size:
            raise AudioError("the file is empty (0 bytes)")
        layout = read_layout(file, size)
        if layout and layout.sample_type:
            yield Audio(WavSource(file, layout))
            return
        from cryproc.io.audio.ffmpeg import FfmpegSource

        source = FfmpegSource(file, size, layout)
        try:
            yield Audio(source)
        finally:
            source.close()
