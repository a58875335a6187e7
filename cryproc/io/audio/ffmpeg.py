"""Every format but plain WAV, through PyAV."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from cryproc.errors import AudioError
from cryproc.io.audio.container import GuardedFile, open_container
from cryproc.io.audio.decoding import UNTIMED_FORMATS, placed_frames
from cryproc.io.audio.pieces import Piece, pieces
from cryproc.io.audio.riff import Layout
from cryproc.io.audio.source import AudioInfo, check_duration, check_layout

_HISTORY_S = 2
"""Audio kept behind the last read: the lead-in of the next span may reach back this far."""
_SEEK_BEYOND_S = 15
_MOST_FLAC_BLOCKS = 100
_TRAILER_BYTES = 1 << 16
_PCM_FORMATS = ("aiff", "au", "caf", "w64", "wav")


class FfmpegSource:
    """See `Source`. `layout` is given for a compressed WAV."""

    _pieces: Iterator[Piece]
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

        self._held: deque[Piece] = deque()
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
        frames = placed_frames(
            self._container, self._file, rate_hz=self._rate_hz, exact=self._exact, from_start=not start
        )
        self._pieces = pieces(frames, self._rate_hz, self._channels)
        self._held.clear()
        self._held_from = self._reached = start
