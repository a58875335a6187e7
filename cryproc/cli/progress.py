"""Progress bars on a terminal, and plain log lines anywhere else. Both go to standard error."""

import contextlib
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

_LINE_EVERY_S = 15
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(lines: Iterable[str], *, error: bool = False) -> None:
    """Print text that may hold users' names, which must not steer the terminal."""
    text = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], "\n".join(lines))
    print(text, file=sys.stderr if error else sys.stdout, flush=True)


@contextlib.contextmanager
def showing_progress() -> Iterator[Any]:
    """A `cryproc.pipeline.stages.Progress` for the length of a command that can be resumed."""
    try:
        with _display() as progress:
            yield progress
    except KeyboardInterrupt:
        say(["cryproc: interrupted. Finished work is kept, and the same command continues from it."], error=True)
        raise


@contextlib.contextmanager
def _display() -> Iterator[Any]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as display:
        yield _Bars(display)


class _Bars:
    def __init__(self, display: Any) -> None:
        self._display = display
        self._bars: dict[str, int] = {}

    def start(self, step: str, total: int) -> None:
        self._bars[step] = self._display.add_task(step, total=total)
        self.advance(step, 1e-6)  # Fractions must not add up to just under a whole.

    def advance(self, step: str, done: float) -> None:
        self._display.advance(self._bars[step], done)


class _Lines:
    def __init__(self) -> None:
        self._total, self._done, self._told_at = 0, 0.0, 0.0
        self._lock = threading.Lock()

    def start(self, step: str, total: int) -> None:
        self._total, self._done = total, 0.0
        self._tell(f"{step}: {total} to do")

    def advance(self, step: str, done: float) -> None:
        with self._lock:
            self._done += done
            if time.monotonic() - self._told_at > _LINE_EVERY_S:
                self._tell(f"{step}: {self._done:.0f} of {self._total} ({self._done / self._total:.0%})")

    def _tell(self, text: str) -> None:
        self._told_at = time.monotonic()
        say([f"{time.strftime('%H:%M:%S')} {text}"], error=True)
