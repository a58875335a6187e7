"""Where the audio of a WAV, BWF or RF64 file really lies.

Recorders write the size fields last, so after a power cut they are zero or stale, and past 4 GiB they wrap around.
A stated size is believed only when what follows it is the end of the file or more chunks.
"""

import re
import struct
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO

from cryproc.errors import AudioError
from cryproc.io.audio.source import check_layout

_WRAP = 1 << 32
_MOST_CHUNKS = 1000
_TAIL_BYTES = 1 << 18
"""How far from the end metadata is looked for when the size of the audio is unknown."""
_PADDING_BYTES = 4096
_CHUNK_NAME = re.compile(rb"[A-Za-z_][ -~]{3}")
_METADATA = re.compile(rb"LIST|bext|iXML|axml|cue |id3 |ID3 |JUNK|junk|PAD |FLLR|smpl|_PMX|guan|wamd|PEAK|fact|fmt ")
_APPENDED_TAG = re.compile(rb"ID3[\x02-\x04]\x00|APETAGEX")
_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_SAMPLE_TYPES = {
    (_INTEGER, 1): "u8",
    (_INTEGER, 2): "s16le",
    (_INTEGER, 3): "s24le",
    (_INTEGER, 4): "s32le",
    (_FLOAT, 4): "f32le",
    (_FLOAT, 8): "f64le",
}


@dataclass(frozen=True)
class Layout:
    """The audio is bytes `start` to `stop`. `sample_type` is None where it is compressed."""

    rate_hz: int
    channels: int
    sample_type: str | None
    frame_bytes: int
    start: int
    stop: int
    claimed_bytes: int | None
    repaired: bool
    start_time: str | None


def read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def read_layout(file: BinaryIO, size: int) -> Layout | None:
    """None for a file of another format."""
    head = read_at(file, 0, 12)
    if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return None
    chunks, start, stated = _chunks_before_audio(file, size)
    if len(chunks.get(b"ds64", b"")) >= 16 and (head[:4] != b"RIFF" or stated == _WRAP - 1):
        stated = int.from_bytes(chunks[b"ds64"][8:16], "little")
    form = chunks.get(b"fmt ", b"")
    if len(form) < 16:
        raise AudioError("the WAV header is damaged: it does not describe the samples (no fmt chunk before the audio)")
    tag, channels, rate_hz, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", form)
    check_layout(rate_hz, channels)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(form[24:26], "little")
    width = -(-bits // 8)
    if frame_bytes % channels == 0 and width < frame_bytes // channels <= 4:
        width = frame_bytes // channels

    stop = _believed_stop(file, size, start, stated)
    unset = stated == 0 or 0x7FFF0000 <= stated <= 0x80000000 or _WRAP - 0x10000 <= stated < _WRAP or stated >> 62 > 0
    claimed = None if unset and stop != start + stated else stated
    if stop is None:
        stop = _start_of_trailing_metadata(file, size, start)
    return Layout(
        rate_hz=rate_hz,
        channels=channels,
        sample_type=_SAMPLE_TYPES.get((tag, width)),
        frame_bytes=width * channels,
        start=start,
        stop=stop,
        claimed_bytes=claimed,
        repaired=claimed is None or stop - start > claimed,
        start_time=_origination_time(chunks.get(b"bext", b"")),
    )


def _chunks_before_audio(file: BinaryIO, size: int) -> tuple[dict[bytes, bytes], int, int]:
    """The beginning of each chunk, then the offset and the stated size of the audio."""
    chunks: dict[bytes, bytes] = {}
    offset = 12
    for _ in range(_MOST_CHUNKS):
        if offset + 8 > size:
            break
        name, length = struct.unpack("<4sI", read_at(file, offset, 8))
        if name == b"data":
            return chunks, offset + 8, length
        chunks.setdefault(name, file.read(min(length, 512)))
        offset = _after_padding(file, offset + 8, length)
    raise AudioError("the WAV header is damaged or cut short: no audio follows it (no data chunk)")


def _after_padding(file: BinaryIO, start: int, length: int) -> int:
    """A chunk of odd length should be followed by a zero byte, which some writers leave out."""
    stop = start + length
    return stop + (length % 2 == 1 and not _CHUNK_NAME.fullmatch(read_at(file, stop, 4)))


def _believed_stop(file: BinaryIO, size: int, start: int, stated: int) -> int | None:
    for length in reversed(range(stated, size - start + 1, _WRAP)):
        after = _after_padding(file, start, length)
        following = read_at(file, after, _PADDING_BYTES)
        if following[:4] == b"RIFF" and following[8:12] == b"WAVE":
            raise AudioError("the file is several WAV files joined byte for byte; join them with an audio editor")
        padding = length > 0 and len(following) < _PADDING_BYTES and not following.strip(b"\0")
        tagged = _APPENDED_TAG.match(following) or (following[:3] == b"TAG" and len(following) == 128)
        named = _METADATA.match(following) and int.from_bytes(following[4:8], "little") < 1 << 24
        if padding or tagged or named or _chunks_to_the_end(file, size, after):
            return start + length
    return None


def _chunks_to_the_end(file: BinaryIO, size: int, offset: int) -> bool:
    for _ in range(_MOST_CHUNKS):
        if offset + 8 > size:
            return size <= offset <= size + 1
        name, length = struct.unpack("<4sI", read_at(file, offset, 8))
        if not _CHUNK_NAME.fullmatch(name) or offset + 8 + length > size:
            return False
        offset = _after_padding(file, offset + 8, length)
    return False


def _start_of_trailing_metadata(file: BinaryIO, size: int, start: int) -> int:
    offset = max(start, size - _TAIL_BYTES)
    names = _METADATA.finditer(read_at(file, offset, size - offset))
    for _, name in zip(range(_MOST_CHUNKS), names, strict=False):
        if _chunks_to_the_end(file, size, offset + name.start()):
            return offset + name.start()
    return size


def _origination_time(bext: bytes) -> str | None:
    """The standard allows any separator in the date and the time. Recorders without a clock leave them blank."""
    found = re.fullmatch(rb"(\d{4}).(\d\d).(\d\d)(\d\d).(\d\d).(\d\d)", bext[320:338])
    if not found:
        return None
    year, month, day, hour, minute, second = map(int, found.groups())
    try:
        return datetime(year, month, day, hour, minute, second).isoformat()
    except ValueError:
        return None
