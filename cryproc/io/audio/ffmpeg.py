"""Every format but plain WAV, through PyAV."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from cryproc.errors import AudioError
from cryproc.io.audio.arrays import to_mono
from cryproc.io.audio.container import GuardedFile, open_container
from cryproc.io.audio.decoding import UNTIMED_FORMATS, Placed, placed_frames
from cryproc.io.audio.riff import Layout
from cryproc.io.audio.samples import to_float
from cryproc.io.audio.source import AudioInfo, check_duration, check_layout

_PIECE_SAMPLES = 100_000
_HISTORY_S = 2
"""Audio kept behind the last read: the lead-in of the next span may reach back this far."""
_SEEK_BEYOND_S = 15
_MOST_FLAC_BLOCKS = 100
_TRAILER_BYTES = 1 << 16
_PCM_FORMATS = ("aiff", "au", "caf", "w64", "wav")
_DTYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class _Piece(NamedTuple):
    """Decoded samples from frame `start` on. A piece without samples marks damage."""

    start: int
    samples: NDArray[np.float32]
    nonfinite: NDArray[np.intp]

    @property
    def stop(self) -> int:
        return self.start + len(self.samples)


class FfmpegSource:
    """See `Source`. `layout` is given for a compressed WAV."""

    _pieces: Iterator[_Piece]
    _held_from: int
    _reached: int
    """`_held` covers the frames from `_held_from` to here, and `_pieces` goes on from there."""

    def __init__(self, file: BinaryIO, size: int, layout: Layout | None) -> None:
        self._file = GuardedFile(file, layout.stop if layout else size)
        self._repaired = bool(layout and layout.repaired)
        self._container = open_container(self._file, ignore_length=self._repaired)
        stream = self._container.streams.audio[0]
        codec = stream.codec_context.codec.canonical_name
        self._rate_hz, self._channels = stream.codec_context.sample_rate, stream.codec_context.channels
        if not (self._rate_hz and self._channels):
            raise AudioError(f"the {codec} stream is damaged: none of it can be decoded")
        check_layout(self._rate_hz, self._channels)
        form = self._container.format.name
        excerpt = form == "flac" and bool(stream.start_time) and self._frame_follows_flac_header()
        self._exact = (form == "flac" and not excerpt) or (form in _PCM_FORMATS and codec.startswith("pcm_"))
        duration_s = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else None
        if duration_s is None and self._container.duration:
            duration_s = self._container.duration / av.time_base
        # Without an index, FFmpeg guesses the length from the bit rate. Only an MP3 with one records its delay.
        guessed = excerpt or self._repaired or (form in (*UNTIMED_FORMATS, "amr") and not stream.start_time)

        self._held: deque[_Piece] = deque()
        self._start_at(0)
        self._decode_to(0, keep_from=0)
        if not self._reached:
            raise AudioError(f"the {codec} stream is empty or its header is damaged: none of it can be decoded")
        seekable = self._exact and duration_s is not None and self._ends_at(round(duration_s * self._rate_hz))
        if seekable and form != "flac" and not layout:
            self._refuse_uncounted_audio(size, (duration_s or 0) * (stream.codec_context.bit_rate or 0) / 8)
        self.info = AudioInfo(
            rate_hz=self._rate_hz,
            channels=self._channels,
            codec=codec,
            duration_s=duration_s,
            seekable=seekable,
            header_repaired=self._repaired,
            claimed_duration_s=None if guessed else duration_s,
            start_time=layout.start_time if layout else None,
        )

    def close(self) -> None:
        self._container.close()

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        far_ahead = start > self._reached + _SEEK_BEYOND_S * self._rate_hz
        if start < self._held_from or (self.info.seekable and far_ahead):
            self._move_to(start if self.info.seekable else 0)
        self._decode_to(stop, keep_from=start - _HISTORY_S * self._rate_hz)
        samples = np.zeros((max(min(stop, self._reached) - start, 0), self._channels), np.float32)
        for piece in self._held:
            low, high = max(piece.start, start), min(piece.stop, stop)
            if low < high:
                samples[low - start : high - start] = piece.samples[low - piece.start : high - piece.start]
        return samples

    def faults(self, start: int, stop: int) -> tuple[int, int]:
        nonfinite = sum(int(p.nonfinite.searchsorted(stop) - p.nonfinite.searchsorted(start)) for p in self._held)
        return nonfinite, sum(not len(piece.samples) and start <= piece.start < stop for piece in self._held)

    def _decode_to(self, stop: int, *, keep_from: int) -> None:
        while True:
            while self._held and self._held[0].stop < keep_from:
                self._held_from = max(self._held_from, self._held.popleft().stop + 1)
            if self._reached > stop or (piece := next(self._pieces, None)) is None:
                return
            self._held.append(piece)
            self._reached = max(self._reached, piece.stop)
            check_duration(self._reached / self._rate_hz)

    def _ends_at(self, frames: int) -> bool:
        """Whether the stream is as long as its header says. A short one is decoded whole, and kept."""
        if frames > _SEEK_BEYOND_S * self._rate_hz and not self._seek(frames - 1):
            self._move_to(0)
            return False
        self._decode_to(frames, keep_from=frames - _SEEK_BEYOND_S * self._rate_hz)
        return self._reached == frames

    def _frame_follows_flac_header(self) -> bool:
        """Tells an excerpt, which keeps the numbering of its original, from a file whose first frames are damaged."""
        offset = 4
        for _ in range(_MOST_FLAC_BLOCKS):
            block = self._file.peek(offset, 4)
            offset += 4 + int.from_bytes(block[1:], "big")
            if not block or block[0] & 0x80:
                break
        return self._file.peek(offset, 2) in (b"\xff\xf8", b"\xff\xf9")

    def _refuse_uncounted_audio(self, size: int, audio_bytes: float) -> None:
        """Only WAV headers are repaired. In other PCM files, a stale size shows as a tail that is no chunk."""
        if size - audio_bytes < _TRAILER_BYTES:
            return
        with open_container(self._file, ignore_length=False) as container:
            stop = (next(container.demux()).pos or 0) + round(audio_bytes)
        named = re.match(rb"\0{0,7}[A-Za-z(][A-Za-z0-9) ]{3}", self._file.peek(stop, 16))
        if size - stop > _TRAILER_BYTES and not named:
            raise AudioError("the header gives a length far short of the file; import it as raw data and save a WAV")
        self._move_to(0)

    def _move_to(self, start: int) -> None:
        # A seek into a damaged stretch lands after it, so try again from further back.
        back = 0
        while back < start:
            if self._seek(start - back):
                return
            back = 4 * back + self._rate_hz
        self._container.close()
        self._container = open_container(self._file, ignore_length=self._repaired)
        self._start_at(0)

    def _seek(self, start: int) -> bool:
        stream = self._container.streams.audio[0]
        try:
            self._container.seek(int(start / (self._rate_hz * (stream.time_base or 1))), stream=stream)
        except av.FFmpegError:
            self._file.check()
            return False
        self._start_at(start)
        first = next(self._pieces, None)
        if first is None or first.start > start:
            return False
        self._pieces = chain([first], self._pieces)
        self._held_from = first.start
        return True

    def _start_at(self, start: int) -> None:
        if self._container.format.name == "flac":
            self._container.streams.audio[0].codec_context.options = {"err_detect": "crccheck+explode"}
        frames = placed_frames(
            self._container, self._file, rate_hz=self._rate_hz, exact=self._exact, from_start=not start
        )
        self._pieces = _gathered(frames, self._rate_hz, self._channels)
        self._held.clear()
        self._held_from = self._reached = start


def _gathered(frames: Iterator[Placed], rate_hz: int, channels: int) -> Iterator[_Piece]:
    """Join runs of like frames, because converting frames one by one would cost more than decoding them."""
    run: list[av.AudioFrame] = []
    kind = None
    start = count = 0
    for position, frame in frames:
        new_kind = frame and (frame.sample_rate, frame.format.name, frame.layout.name)
        if run and (new_kind != kind or count * channels >= _PIECE_SAMPLES):
            yield _joined(run, start, rate_hz, channels)
            run = []
        if frame is None:
            yield _Piece(position, np.empty((0, channels), np.float32), np.empty(0, np.intp))
        elif frame.samples:
            if not run:
                kind, start, count = new_kind, position, 0
            run.append(frame)
            count += frame.samples
    if run:
        yield _joined(run, start, rate_hz, channels)


def _joined(run: list[av.AudioFrame], start: int, rate_hz: int, channels: int) -> _Piece:
    fifo = av.AudioFifo()
    for frame in run:
        frame.pts = None
        fifo.write(frame)
    whole = fifo.read() or run[0]
    own_channels, dtype = whole.layout.nb_channels, _DTYPES[whole.format.packed.name]
    if whole.format.is_planar:
        planes = [av.audio.plane.AudioPlane(whole, channel) for channel in range(own_channels)]
        values = np.stack([np.frombuffer(plane, dtype, whole.samples) for plane in planes], axis=1)  # type: ignore[call-overload]
    else:
        plane = av.audio.plane.AudioPlane(whole, 0)
        values = np.frombuffer(plane, dtype, whole.samples * own_channels).reshape(-1, own_channels)  # type: ignore[call-overload]
    samples, nonfinite = to_float(values)
    # Files that were joined may change their channels or their rate on the way.
    if own_channels != channels:
        samples = np.repeat(to_mono(samples, whole.sample_rate, whole.sample_rate)[:, None], channels, axis=1)
    if whole.sample_rate != rate_hz:
        samples = soxr.resample(samples, whole.sample_rate, rate_hz)
    return _Piece(start, samples, start + nonfinite)
