"""The recordings of a cohort, and their names."""

import posixpath
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cryproc.io.location import Entry, Location


class LabelSource(NamedTuple):
    """A label file. A `.txt` is only a candidate: reading it raises NotLabels if it holds notes."""

    location: Location
    size: int
    stamp: str


@dataclass(frozen=True)
class Recording:
    """`site` and `name` are the user's own text. `size` is -1 where the file is missing.

    `start_time` is ISO 8601, and `spans` are the annotated stretches in seconds, or None for the whole recording.
    """

    site: str
    name: str
    audio: Location
    size: int
    stamp: str
    labels: tuple[LabelSource, ...] = ()
    infant: str | None = None
    start_time: str | None = None
    spans: tuple[tuple[float, float], ...] | None = None
    covariates: dict[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Cohort:
    """Recordings sorted by site and name, and what the user should know about the files that were passed over."""

    recordings: list[Recording]
    notes: list[str] = field(default_factory=list)


def caseless(name: str) -> str:
    """A file name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def _legible(name: str) -> str:
    """Bytes of a file name that are not UTF-8, as old Windows shares leave them, are spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def named(recordings: Iterable[Recording]) -> list[Recording]:
    """Drop the extension from each name unless two would then collide; number those that collide even with it."""
    legible = (replace(r, site=_legible(r.site), name=_legible(r.name)) for r in recordings)
    ordered = sorted(legible, key=lambda recording: (recording.site, recording.name, recording.audio.url))
    stems = Counter((r.site, caseless(posixpath.splitext(r.name)[0])) for r in ordered)
    uses: Counter[tuple[str, str]] = Counter()
    unique = []
    for recording in ordered:
        stem = posixpath.splitext(recording.name)[0]
        name = stem if stems[recording.site, caseless(stem)] == 1 else recording.name
        while uses[key := (recording.site, caseless(name))]:
            uses[key] += 1
            name = f"{name}~{uses[key]}"
        uses[key] = 1
        unique.append(replace(recording, name=name))
    return sorted(unique, key=lambda recording: (recording.site, recording.name))


def version(file: Recording | LabelSource | Entry) -> str:
    """Changes when the file does."""
    return f"{file.size}:{file.stamp}"
