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
    stream = container.streams.audio[0]
    tick = float(stream.time_base or 0) * rate_hz
    untimed = container.format.name in UNTIMED_FORMATS
    origin = 0 if exact else None
    position = 0 if from_start else None
    lost = _LostBytes(container.format.name)
    damaged = False
    for packet in _packets(container, file):
        frames = _decode(packet)
        if untimed and packet is not None:
            damaged |= lost.note(packet, frames)
        if frames is None:
            damaged = True
            continue
        for frame in frames:
            stamp = None if frame.pts is None or untimed else round(frame.pts * tick)
            if position is None:
                position = stamp or 0
            if untimed:
                gap = lost.take_samples() if damaged else 0
            elif stamp is None:
                gap = 0
            else:
                if origin is None:
                    lost_start = damaged and stream.start_time is not None
                    origin = round((stream.start_time or 0) * tick) if lost_start else stamp - position
                gap = stamp - origin - position
                if gap < -_JITTER_S * rate_hz:  # Joined streams each start their own clock.
                    origin += gap
                if gap < 0 or (gap <= _JITTER_S * rate_hz and not exact and not damaged):
                    gap = 0
            if gap > _LONGEST_GAP_S * rate_hz:
                raise AudioError(f"the file is damaged: at {position / rate_hz:.1f} s its clock jumps by over an hour")
            if gap or damaged:
                yield position, None
            damaged = False
            yield position + gap, frame
            position += gap + round(frame.samples * rate_hz / frame.sample_rate)
    if damaged and position is not None and not lost.only_a_tag:
        yield max(position - 1, 0), None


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
        return packet.decode()  # type: ignore[return-value]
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
        lost_frames = round(self._lost_bytes * self._good_frames / self._good_bytes) if self._good_bytes else 0
        self._lost_bytes = 0
        return lost_frames * self._frame_samples

    def _mean_bytes(self) -> int:
        return self._good_bytes // max(self._good_frames, 1)
