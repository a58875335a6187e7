"""Work on one recording, in parts that different workers may do, and the batches that carry it."""

import contextlib
import copy
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cryproc.errors import AudioError, CryprocError, DamagedError
from cryproc.io.audio import Audio, open_audio
from cryproc.io.failures import raise_if_outage, storage_errors
from cryproc.io.location import Location
from cryproc.settings import Settings
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import Receipt

log = logging.getLogger(__name__)


@dataclass
class Work(ABC):
    """One output of one recording. `replaces` says that an earlier output may lie in its place."""

    files: Files
    settings: Settings
    name: Name
    replaces: bool
    closing: contextlib.ExitStack = field(init=False, repr=False, compare=False)
    """Closes what the work opens, when its piece ends."""

    @property
    @abstractmethod
    def cost_s(self) -> float:
        """Roughly how many seconds of audio this covers, for batching."""

    @abstractmethod
    def begin(self) -> int:
        """Clear the way, and say how many parts there are."""

    @abstractmethod
    def part(self, index: int) -> Any:
        """Do and store one part; return the little that `finish` needs."""

    @abstractmethod
    def finish(self, parts: Sequence[Any]) -> Receipt:
        """Commit the output."""


@dataclass
class AudioWork(Work):
    """Work that reads the recording itself."""

    audio: Location

    @cached_property
    def _audio(self) -> Audio:
        with reading_input(self.audio):
            return self.closing.enter_context(open_audio(self.audio))


@dataclass(frozen=True)
class Piece:
    """All of a work; or some of its `parts`; or, given their `results`, its finish.

    A work that is to be `shared` is only begun, unless it proves to have a single part.
    """

    work: Work
    parts: range | None = None
    results: Sequence[Any] | None = None
    shared: bool = False


@dataclass(frozen=True)
class Done:
    receipt: Receipt


@dataclass(frozen=True)
class Long:
    """The work has begun and its parts are to be shared out."""

    parts: int


@dataclass(frozen=True)
class Partly:
    results: list[Any]


@dataclass(frozen=True)
class Failed:
    cause: str


Outcome = Done | Long | Partly | Failed | DamagedError


def run_batch(batch: Sequence[Piece]) -> list[Outcome]:
    """Do pieces for one store. A fault of one recording is its outcome; a fault of the store or a service is raised."""
    layout.require_shared(batch[0].work.files)
    with batch[0].work.files.in_background() as files:
        return [_attempt(piece, files) for piece in batch]


def _attempt(piece: Piece, files: Files) -> Outcome:
    work = copy.copy(piece.work)  # What the work caches must not outlive the piece.
    work.files = files
    try:
        with contextlib.ExitStack() as work.closing:
            return _run(work, piece)
    except DamagedError as damage:
        return damage.with_traceback(None)
    except AudioError as error:
        return Failed(str(error))
    except CryprocError:
        raise
    except Exception as error:
        log.debug("%s failed", work.name, exc_info=True)
        return Failed(f"unexpected {type(error).__name__}: {error}")


def _run(work: Work, piece: Piece) -> Outcome:
    if piece.results is not None:
        return Done(work.finish(piece.results))
    if piece.parts is not None:
        return Partly([work.part(index) for index in piece.parts])
    parts = work.begin()
    if piece.shared and parts > 1:
        return Long(parts)
    return Done(work.finish([work.part(index) for index in range(parts)]))


@contextlib.contextmanager
def reading_input(location: Location) -> Iterator[None]:
    """Blame a file that cannot be read on that file, and a service that does not answer on the run."""
    try:
        yield
    except storage_errors(location) as error:
        raise_if_outage(location, error)
        raise AudioError(f"cannot be read: {getattr(error, 'strerror', None) or type(error).__name__}") from error
