"""Reading a label file of any format into checked intervals."""

import math
import posixpath
from dataclasses import dataclass

from cryproc.errors import InputProblems
from cryproc.io.labels.formats import FORMATS, parse_labels
from cryproc.io.labels.lab import looks_like_labels
from cryproc.io.labels.marks import Malformed, Mark, NotLabels
from cryproc.io.labels.names import ANNOTATED, namer
from cryproc.io.labels.tiers import choose
from cryproc.io.location import Location
from cryproc.io.text import read_text
from cryproc.settings.labels import LabelSettings
from cryproc.timeline import Interval

MOST_BYTES = 64 << 20
MOST_LINES = 1_000_000
_TOLERANCE_S = 0.1
"""Editors and decoders differ by a frame or two on where compressed audio starts and ends."""


@dataclass(frozen=True)
class LabelFile:
    """`intervals` are sorted, and `lines` holds the line of each. `points` counts the labels without length.

    `spans` are the file's `annotated` intervals, which are not among `intervals`, or None if it has none.
    """

    path: str
    intervals: list[Interval]
    lines: list[int]
    points: int = 0
    spans: tuple[tuple[float, float], ...] | None = None


def read_labels(location: Location, settings: LabelSettings, *, recording: str | None = None) -> LabelFile:
    """Raises InputProblems, or its subclass NotLabels for a `.txt` file that is empty or holds something else.

    `recording` is the audio's name without folder or extension, where it differs from that of the label file. It picks
    the rows of an RTTM file that covers several recordings.
    """
    stem, extension = posixpath.splitext(location.name)
    text = _text(location, may_be_notes=extension.lower() == FORMATS["audacity"])
    name_of = namer(settings)
    try:
        tiers = choose(parse_labels(text, extension.lower(), recording or stem), settings.tiers, name_of)
        marks = [mark for tier in tiers for mark in tier.marks]
        if problems := [(mark.line, problem) for mark in marks if (problem := _problem(mark))]:
            raise Malformed(*problems)
    except Malformed as error:
        raise InputProblems(f"{location}, line {line}: {problem}" for line, problem in sorted(error.problems)) from None
    regions = sorted(
        (Interval(max(0.0, mark.start_s), mark.end_s, name_of(mark.name)), mark.line)
        for mark in marks
        if mark.end_s > max(0.0, mark.start_s)
    )
    labelled = [(interval, line) for interval, line in regions if interval.label != ANNOTATED]
    return LabelFile(
        path=str(location),
        intervals=[interval for interval, _ in labelled],
        lines=[line for _, line in labelled],
        points=len(marks) - len(regions),
        spans=tuple(interval[:2] for interval, _ in regions if interval.label == ANNOTATED) or None,
    )


def _text(location: Location, *, may_be_notes: bool) -> str:
    text = read_text(location, most_bytes=MOST_BYTES)
    if text.count("\n") > MOST_LINES:
        raise InputProblems([f"{location}: longer than the limit of {MOST_LINES:,} lines for a label file"])
    if may_be_notes and not looks_like_labels(text):
        raise NotLabels([f"{location}: not a label file (its lines are not start, end and name)"])
    return text


def _problem(mark: Mark) -> str | None:
    if not (math.isfinite(mark.start_s) and math.isfinite(mark.end_s)):
        return "the label has no definite start and end"
    if mark.end_s < mark.start_s:
        return f"the label ends at {mark.end_s:.10g} s, before it starts at {mark.start_s:.10g} s"
    if mark.start_s < -_TOLERANCE_S:
        return f"the label starts at {mark.start_s:.10g} s, before the recording does"
    return None


def check_against_audio(label_file: LabelFile, duration_s: float) -> list[str]:
    """A problem for each label that runs past the end of the audio, and each annotated span that starts there."""
    advice = f"but the audio ends at {duration_s:.3f} s; are the times in seconds, and of this recording?"
    return [
        f"{label_file.path}, line {line}: the label ends at {interval.end_s:.10g} s, {advice}"
        for interval, line in zip(label_file.intervals, label_file.lines, strict=True)
        if interval.end_s > duration_s + _TOLERANCE_S
    ] + [
        f"{label_file.path}: an annotated span starts at {start_s:.10g} s, {advice}"
        for start_s, _ in label_file.spans or ()
        if start_s >= duration_s
    ]
