"""The table of label formats."""

from collections.abc import Callable, Iterable, Sequence

from cryproc.errors import UsageError
from cryproc.io.labels.eaf import parse_eaf, write_eaf
from cryproc.io.labels.lab import format_lab, parse_lab
from cryproc.io.labels.marks import Tier
from cryproc.io.labels.rttm import parse_rttm, write_rttm
from cryproc.io.labels.textgrid import parse_textgrid, write_textgrid
from cryproc.timeline import Interval, Segment

FORMATS = {"lab": ".lab", "audacity": ".txt", "textgrid": ".TextGrid", "eaf": ".eaf", "rttm": ".rttm"}
"""The extension of each format."""

_PARSERS = {".textgrid": parse_textgrid, ".eaf": parse_eaf, ".rttm": parse_rttm}
_WRITERS: dict[str, Callable[[Sequence[Interval], float, str], bytes]] = {
    "textgrid": write_textgrid,
    "eaf": write_eaf,
    "rttm": write_rttm,
}


def parse_labels(text: str, extension: str, recording: str) -> list[Tier]:
    """`extension` is in lower case. A file with an unknown one is read as a LAB file."""
    return _PARSERS.get(extension, parse_lab)(text, recording)


def write_labels(intervals: Iterable[Interval | Segment], format: str, *, duration_s: float, recording: str) -> bytes:
    """The content of a label file in one of the `FORMATS`."""
    if format not in FORMATS:
        raise UsageError(f"unknown label format {format!r}; choose from {', '.join(FORMATS)}")
    rounded = sorted(Interval(round(float(i.start_s), 4), round(float(i.end_s), 4), i.label) for i in intervals)
    if format not in _WRITERS:
        return format_lab(rounded)
    return _WRITERS[format]([i for i in rounded if i.end_s > i.start_s], duration_s, recording)
