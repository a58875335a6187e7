"""Writes to S3 that go on while the caller computes. A request takes longer than analysing a short clip."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, Self

from cryproc.io.location import REQUESTS_AT_ONCE

_MOST_WAITING = 4 * REQUESTS_AT_ONCE


class _Upload(NamedTuple):
    name: str
    follows: bool
    sent: Future[None]


class Uploads:
    """A queue for one thread. Leaving the block waits for all of it; the first failure is raised there or earlier."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        self._queue: deque[_Upload] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            while self._queue and error_type is None:
                self._queue.popleft().sent.result()
        finally:
            self._pool.shutdown(cancel_futures=True)

    def start(self, name: str, send: Callable[[], None], *, follows: bool) -> None:
        """One that `follows` is sent only when all the earlier ones that do not have arrived."""
        while self._queue and (len(self._queue) >= _MOST_WAITING or self._queue[0].sent.done()):
            self._queue.popleft().sent.result()
        earlier = [upload.sent for upload in self._queue if not upload.follows] if follows else []
        self._queue.append(_Upload(name, follows, self._pool.submit(_after, earlier, send)))

    def wait_for(self, name: str) -> None:
        for upload in self._queue:
            if upload.name == name:
                upload.sent.result()


def _after(earlier: Sequence[Future[None]], send: Callable[[], None]) -> None:
    for sent in earlier:  # The pool takes them in order, so these have all begun.
        sent.result()
    send()
