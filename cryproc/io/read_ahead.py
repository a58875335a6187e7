"""Reading a remote file in few requests, fetched while the caller works, without much that is not needed."""

import io
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

_FIRST_BYTES = 256 << 10
_BLOCK_BYTES = 4 << 20
_BLOCKS_AHEAD = 6
"""One connection to S3 carries less than a worker can decode."""


class _Block(NamedTuple):
    start: int
    stop: int
    content: Future[bytes]


class ReadAhead(io.RawIOBase):
    """Fetches little after a seek, and ever more while reading goes straight on. Reads are short only at the end.

    `fetch(start, stop)` returns those bytes, and is called from several threads.
    """

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch, self._size = fetch, size
        self._position = self._run_start = 0
        self._blocks: deque[_Block] = deque()
        self._pool = ThreadPoolExecutor(_BLOCKS_AHEAD)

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
            block = self._current(len(target) - done)
            content = block.content.result()
            if len(content) < block.stop - block.start:
                raise OSError("the file became shorter while it was being read")
            part = memoryview(content)[self._position - block.start :][: len(target) - done]
            target[done : done + len(part)] = part
            done += len(part)
            self._position += len(part)
        return done

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._blocks.clear()
        super().close()

    def _current(self, needed: int) -> _Block:
        """The block at the position. Blocks after it are asked for, up to a quarter as far as the run has come."""
        blocks, position = self._blocks, self._position
        if not (blocks and blocks[0].start <= position <= blocks[-1].stop):
            while blocks:
                blocks.pop().content.cancel()
            self._run_start = position
        while len(blocks) > 1 and blocks[1].stop <= position:  # One is kept: each chunk rereads a margin.
            blocks.popleft()
        ahead = min((position - self._run_start) // 4, _BLOCKS_AHEAD * _BLOCK_BYTES)
        wanted = min(position + max(needed, ahead), self._size)
        while (start := blocks[-1].stop if blocks else position) < wanted:
            stop = min(start + min(max(needed, ahead, _FIRST_BYTES), _BLOCK_BYTES), self._size)
            blocks.append(_Block(start, stop, self._pool.submit(self._fetch, start, stop)))
        return next(block for block in blocks if position < block.stop)
