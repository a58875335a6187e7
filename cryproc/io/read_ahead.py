"""Reading a remote file in few requests without fetching much that is not needed."""

import io
from typing import Any, BinaryIO

_FIRST_BYTES = 128 << 10
_MOST_BYTES = 8 << 20


class ReadAhead(io.RawIOBase):
    """Fetches little after a seek, and ever more while reading goes straight on. Reads are short only at the end."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file = file
        self._size = size
        self._position = self._run_start = self._held_start = 0
        self._held = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, count: int = -1) -> bytes:
        left = max(self._size - self._position, 0)
        buffer = bytearray(left if count < 0 else min(count, left))
        self.readinto(buffer)
        return bytes(buffer)

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer)[: max(self._size - self._position, 0)]
        done = 0
        while done < len(target):
            if not 0 <= self._position - self._held_start < len(self._held):
                self._fetch(len(target) - done)
            part = memoryview(self._held)[self._position - self._held_start :][: len(target) - done]
            target[done : done + len(part)] = part
            done += len(part)
            self._position += len(part)
        return done

    def close(self) -> None:
        self._file.close()
        self._held = b""
        super().close()

    def _fetch(self, needed: int) -> None:
        if self._position != self._held_start + len(self._held):
            self._run_start = self._position
        ahead = min(max((self._position - self._run_start) // 2, _FIRST_BYTES), _MOST_BYTES)
        self._file.seek(self._position)
        self._held, self._held_start = self._file.read(max(needed, ahead)), self._position
        if not self._held:
            raise OSError("the file became shorter while it was being read")
