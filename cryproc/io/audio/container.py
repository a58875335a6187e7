"""FFmpeg's view of one file, and of nothing else: it opens no other file and no address."""

from typing import BinaryIO

import av
from av.container import InputContainer

from cryproc.errors import AudioError
from cryproc.io.audio.riff import read_at

_FORMATS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,w64,wav,wv"
"""Formats that hold their own audio. Playlists and scripts, which name other files, are left out."""


class GuardedFile:
    """The first `size` bytes of a file. FFmpeg takes a failed read for the end, so the error is kept for `check`."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file = file
        self._size = size
        self._position = 0
        self._error: BaseException | None = None

    def read(self, count: int) -> bytes:
        if self._error or self._position >= self._size:
            return b""
        try:
            self._file.seek(self._position)
            data = self._file.read(min(count, self._size - self._position))
        except BaseException as error:
            self._error = error
            return b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def peek(self, offset: int, count: int) -> bytes:
        """Read without moving FFmpeg's position."""
        return read_at(self._file, offset, count) if offset < self._size else b""

    def check(self) -> None:
        if self._error:
            raise self._error


def open_container(file: GuardedFile, *, ignore_length: bool) -> InputContainer:
    """`ignore_length` makes FFmpeg read a WAV to the end of `file`, whatever its header says."""
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
    if ignore_length:
        options["ignore_length"] = "1"
    file.seek(0)
    try:
        container = av.open(file, "r", container_options=options, metadata_errors="ignore")
        if container.format.name == "aac":  # Its parser renumbers the bytes, which hides those that were skipped.
            container.close()
            file.seek(0)
            options["fflags"] = "+noparse+nofillin"
            container = av.open(file, "r", "aac", container_options=options, metadata_errors="ignore")
    except av.FFmpegError as error:
        file.check()
        if file.peek(4, 4) == b"ftyp":
            raise AudioError("the MP4 file has no usable index; the recording was probably never finished") from None
        raise AudioError(f"not audio in a known format, or its header is damaged ({error.strerror})") from None
    file.check()
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        container.close()
        raise AudioError("the file has no sound track that can be decoded")
    decoder = container.streams.audio[0].codec_context
    decoder.thread_count = 1  # PyAV's default is a thread for each core of the machine, in every worker.
    if container.format.name == "flac":
        decoder.options = {"err_detect": "crccheck+explode"}
    return container
