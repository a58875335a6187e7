"""Decoded frames with their place in time, which damage must not shift."""

from collections.abc import Iterator

import av
import numpy as np
from av.container import InputContainer

from cryproc.errors import AudioError
from cryproc.io.audio.container import GuardedFile

UNTIMED_FORMATS = ("aac", "ac3", "eac3", "mp3")
"""Bare runs of frames. FFmpeg times them by counting, so lost time shows only as lost bytes."""

_JITTER_S = 0.06
"""Timestamps of compressed audio are rounded or drift; a smaller step is not a gap."""
_LONGEST_GAP_S = 3600
_MOST_FAILED_READS = 100
_LARGEST_MP3_FRAME_BYTES = 1729
_AMR_PAUSE_BYTES = (1, 6)

Placed = tuple[int, av.AudioFrame | None]
"""A frame and the index of its first sample, or None and the index at which damage was met."""


def placed_frames(
    container: InputContainer, file: GuardedFile, *, rate_hz: int, exact: bool, from_start: bool
) -> Iterator[Placed]:
    """Frames from the container's present position on. They never overlap, and leave a gap where audio was lost.

    `exact` says that the timestamps count samples from zero, as is needed unless decoding `from_start`.
    """
    clock = _Clock(container.streams.audio[0], rate_hz, exact=exact)
    lost = _LostBytes(container.format.name) if container.format.name in UNTIMED_FORMATS else None
    position = 0 if from_start else None
    damaged, remainder = False, 0
    for packet in _packets(container, file):
        frames = _decode(packet)
        damaged |= frames is None
        if lost and packet is not None:
            damaged |= lost.note(packet, frames)
        for frame in frames or ():
            if position is None:
                position = clock.stamp(frame.pts or 0)
            gap = lost.take_samples() if lost else clock.gap(frame.pts, position, damaged=damaged)
            if gap < 0:
                continue
            if gap > _LONGEST_GAP_S * rate_hz:
                raise AudioError(f"the file is damaged: at {position / rate_hz:.1f} s its clock jumps by over an hour")
            if gap or damaged:
                yield position, None
            damaged = False
            yield position + gap, frame
            length, remainder = divmod(frame.samples * rate_hz + remainder, frame.sample_rate)
            position += gap + length
    if damaged and position is not None and not (lost and lost.only_a_tag):
        yield max(position - 1, 0), None


class _Clock:
    """Compares the timestamps of a stream with the count of its samples."""

    def __init__(self, stream: av.AudioStream, rate_hz: int, *, exact: bool) -> None:
        self._samples_per_tick = float(stream.time_base or 0) * rate_hz
        self._first_pts = stream.start_time
        self._exact = exact
        self._jitter = _JITTER_S * rate_hz
        self._origin = 0 if exact else None
        self._last_jump = 0
        self._catching_up = False

    def stamp(self, pts: int) -> int:
        return round(pts * self._samples_per_tick)

    def gap(self, pts: int | None, position: int, *, damaged: bool) -> int:
        """The samples missing before a frame. Negative where its time has been filled already."""
        if pts is None:
            return 0
        if self._origin is None:
            first_pts = self._first_pts if damaged else None
            self._origin = self.stamp(pts) - position if first_pts is None else self.stamp(first_pts)
        gap = self.stamp(pts) - self._origin - position
        if self._catching_up:
            self._catching_up = gap < 0
            return gap
        if abs(gap) <= self._jitter:
            return max(gap, 0) if self._exact or damaged else 0
        # A jump that undoes the one before shows that the stamps between them were wrong.
        undoes = abs(gap + self._last_jump) <= self._jitter
        self._last_jump = 0 if undoes else gap
        if (gap < 0) != undoes:  # No time is missing: joined streams, for one, each start their own clock.
            self._origin += gap
            return 0
        self._catching_up = gap < 0
        return gap


def _packets(container: InputContainer, file: GuardedFile) -> Iterator[av.Packet | None]:
    """None stands for a place that could not be read."""
    failures = 0
    while failures < _MOST_FAILED_READS:
        try:
            for packet in container.demux(container.streams.audio[0]):
                file.check()
                failures = 0
                yield packet
            break
        except av.FFmpegError:
            file.check()
            failures += 1
            yield None
        except IndexError:  # PyAV's flush trips over streams that appeared after the header.
            break
    file.check()


def _decode(packet: av.Packet | None) -> list[av.AudioFrame] | None:
    if packet is None:
        return None
    try:
        return packet.decode()
    except av.FFmpegError:
        return _amr_pause(packet)


def _amr_pause(packet: av.Packet) -> list[av.AudioFrame] | None:
    """Phones send tiny frames while it is quiet. FFmpeg refuses them, but they are 20 ms of silence, not damage."""
    context = packet.stream.codec_context
    if not isinstance(context, av.AudioCodecContext) or not context.codec.canonical_name.startswith("amr"):
        return None
    if packet.size not in _AMR_PAUSE_BYTES:
        return None
    frame = av.AudioFrame.from_ndarray(np.zeros((1, context.sample_rate // 50), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = context.sample_rate, packet.pts
    return [frame]


class _LostBytes:
    """Estimates the time lost in an untimed stream from its mean bit rate so far: exact if that is constant."""

    def __init__(self, format_name: str) -> None:
        self._mp3 = format_name == "mp3"
        self._next_byte: int | None = None
        self._good_bytes = self._good_frames = self._frame_samples = self._lost_bytes = 0
        self.only_a_tag = False

    def note(self, packet: av.Packet, frames: list[av.AudioFrame] | None) -> bool:
        """Whether bytes were lost in or before this packet."""
        if not packet.size:
            return False
        head = bytes(memoryview(packet)[:3])
        self.only_a_tag = head in (b"ID3", b"TAG", b"APE")
        lost = 0
        if not self._mp3 and packet.pos is not None:
            lost = max(packet.pos - (self._next_byte or packet.pos), 0)
            self._next_byte = packet.pos + packet.size
        if frames is None:
            lost += self._mean_bytes() if self.only_a_tag else packet.size
        elif self._mp3 and (head[0] != 0xFF or packet.size > _LARGEST_MP3_FRAME_BYTES):
            # The MP3 parser hands over whatever it skipped together with the next frame.
            lost += max(packet.size - self._mean_bytes(), 0)
        elif frames:
            self._good_bytes += packet.size
            self._good_frames += 1
            self._frame_samples = frames[0].samples
        self._lost_bytes += lost
        return lost > 0

    def take_samples(self) -> int:
        if not self._lost_bytes:
            return 0
        lost_frames = round(self._lost_bytes * self._good_frames / self._good_bytes) if self._good_bytes else 0
        self._lost_bytes = 0
        return lost_frames * self._frame_samples

    def _mean_bytes(self) -> int:
        return self._good_bytes // max(self._good_frames, 1)
