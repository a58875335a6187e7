"""The recordings behind a store's results, for cutting clips from them."""

import contextlib
from collections.abc import Iterable, Iterator

import numpy as np

from cryproc.errors import AudioError, CryprocError, InputProblems
from cryproc.io.audio import open_audio, write_wav
from cryproc.io.cohort.records import version
from cryproc.io.failures import storage_errors
from cryproc.io.location import Location
from cryproc.query.store import Store
from cryproc.store.layout import Name
from cryproc.store.ledger import SOURCES, Ledger, Receipt, section
from cryproc.store.outputs import stored_segments
from cryproc.timeline import Segment


class Originals:
    """Answers from the ledger, which is ahead of the tables while a run is unfinished."""

    def __init__(self, store: Store) -> None:
        self.ledger, self._s3 = Ledger(store.files), store.settings.input

    def source(self, name: Name) -> Receipt:
        """Empty for a recording that the store does not hold."""
        return self.ledger.get(SOURCES, name) or {}

    def audio(self, name: Name) -> Location:
        return Location(self.source(name)["path"], self._s3)

    def annotation(self, task: str, name: Name) -> Receipt:
        """Empty where there is no current one."""
        return self.ledger.done(section("annotations", task), name) or {}

    def segments(self, task: str, name: Name) -> list[Segment]:
        return stored_segments(self.ledger, task, name)

    def require_unchanged(self, annotated: Iterable[tuple[str, Name]]) -> None:
        """Raise `InputProblems` unless, for each task and recording, the audio is the file that was annotated."""
        problems = []
        for task, name in dict.fromkeys(annotated):
            if not (annotation := self.annotation(task, name)):
                problems.append(f"{name} has no current annotation; let `cryproc run` finish first")
                continue
            with _reading(audio := self.audio(name)):
                entry = audio.stat()
            if entry is None:
                problems.append(f"{audio} is missing; bring it back, or run cryproc on the place that it moved to")
            elif version(entry) != annotation["version"]:
                problems.append(
                    f"{audio} has changed since it was annotated; `cryproc run` brings the store up to date"
                )
        if problems:
            raise InputProblems(problems)

    def cut(self, name: Name, spans: Iterable[tuple[float, float]]) -> Iterator[bytes]:
        """A mono WAV file at the recording's own rate for each span in seconds. Give the spans in order."""
        with _reading(location := self.audio(name)), open_audio(location) as audio:
            rate_hz = audio.info.rate_hz
            for start_s, end_s in spans:
                blocks = audio.blocks(rate_hz, round(start_s * rate_hz), round(end_s * rate_hz))
                yield write_wav(np.concatenate([np.empty(0, np.float32), *blocks]), rate_hz)


@contextlib.contextmanager
def _reading(audio: Location) -> Iterator[None]:
    failures: tuple[type[Exception], ...] = (AudioError, *storage_errors(audio))
    try:
        yield
    except failures as error:
        raise CryprocError(f"cannot read {audio}: {error}") from error
