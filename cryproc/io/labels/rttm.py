"""RTTM, the format of diarisation tools. The speaker's name is the label."""

import re
from collections.abc import Sequence

from cryproc.io.labels.marks import Malformed, Mark, Tier
from cryproc.io.labels.names import fold
from cryproc.timeline import Interval

_OTHER_RECORDS = re.compile(
    r"SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P", re.IGNORECASE
)


def parse_rttm(text: str, recording: str) -> list[Tier]:
    """Of a file that covers several recordings, the rows of `recording`."""
    marks: dict[str, list[Mark]] = {}
    problems = []
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].startswith((";", "#")) or _OTHER_RECORDS.fullmatch(fields[0]):
            continue
        try:
            kind, source, _, start, duration, _, _, name, *_ = fields
            start_s, duration_s = float(start.replace(",", ".")), float(duration.replace(",", "."))
        except ValueError:
            kind = ""
        if kind.upper() != "SPEAKER":
            problems.append((number, "expected 'SPEAKER recording channel start duration <NA> <NA> name'"))
            continue
        mark = Mark(start_s, round(start_s + duration_s, 9), "" if name == "<NA>" else name, number)
        marks.setdefault(source, []).append(mark)
    if problems:
        raise Malformed(*problems)
    if len(marks) <= 1:
        return [Tier(None, next(iter(marks.values()), []))]
    own = [recording] if recording in marks else [source for source in marks if fold(source) == fold(recording)]
    if len(own) != 1:
        raise Malformed((1, f"covers {len(marks)} recordings, such as {next(iter(marks))!r}, but not {recording!r}"))
    return [Tier(None, marks[own[0]])]


def write_rttm(intervals: Sequence[Interval], duration_s: float, recording: str) -> bytes:
    """Spaces part the fields, so those in names become underscores."""
    source = "_".join(recording.split()) or "recording"
    return "".join(
        f"SPEAKER {source} 1 {start_s:.4f} {end_s - start_s:.4f} <NA> <NA> {'_'.join(label.split())} <NA> <NA>\n"
        for start_s, end_s, label in intervals
    ).encode()
