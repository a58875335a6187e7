"""The one label file in which a recording's corrected clips gather, from review to review."""

from collections.abc import Sequence

from cryproc.io.labels import read_labels
from cryproc.io.labels.lab import format_lab
from cryproc.io.labels.names import ANNOTATED
from cryproc.io.location import Location
from cryproc.query.originals import Originals
from cryproc.settings.labels import LabelSettings
from cryproc.store.layout import Name
from cryproc.store.ledger import LABELS
from cryproc.timeline import Interval

_HEADING = b"# Corrected clips of cryproc review, which adds to this file for as long as this line stands."


def label_locations(originals: Originals, name: Name) -> list[Location]:
    """The label files that the last run read for a recording."""
    receipt = originals.ledger.get(LABELS, name) or {}
    return [Location(file["path"], originals.audio(name).s3) for file in receipt.get("files", ())]


def beside(audio: Location) -> Location:
    """`night.wav.lab` for `night.wav`: a name that runs read, and that leaves `night.lab` to the user."""
    return audio.parent / f"{audio.name}.lab"


def is_free(location: Location) -> bool:
    """Whether there is no file here, or one that a review wrote."""
    if location.stat() is None:
        return True
    with location.open() as file:
        return _HEADING in file.read(2 * len(_HEADING))


def is_open(originals: Originals, name: Name) -> bool:
    """Whether corrections can be added to a recording without contradicting the user's own labels or spans."""
    return not originals.source(name)["spans"] and all(map(is_free, label_locations(originals, name)))


def read(locations: Sequence[Location]) -> list[Interval]:
    """The labels and `annotated` spans in the first of these files that exists."""
    for location in locations:
        if location.stat():
            file = read_labels(location, LabelSettings())
            return [*file.intervals, *(Interval(*span, ANNOTATED) for span in file.spans or ())]
    return []


def without(labels: Sequence[Interval], start_s: float, end_s: float) -> list[Interval]:
    """What lies outside a span.

    >>> without([Interval(0, 5, "cry")], 1, 4)
    [Interval(start_s=0, end_s=1, label='cry'), Interval(start_s=4, end_s=5, label='cry')]
    """
    before = [label._replace(end_s=min(label.end_s, start_s)) for label in labels if label.start_s < start_s]
    return before + [label._replace(start_s=max(label.start_s, end_s)) for label in labels if label.end_s > end_s]


def content(labels: Sequence[Interval]) -> bytes:
    return _HEADING + b"\n" + format_lab(sorted(labels))
