"""Start, end and name on each line: LAB, HTK and Audacity files."""

import re
import statistics
from collections.abc import Iterable

from cryproc.io.labels.marks import Malformed, Mark, Tier
from cryproc.io.numbers import decimal_marks, doubtful_mark, ungrouped
from cryproc.timeline import Interval, Segment


def _row_pattern(decimal: str, separator: str) -> re.Pattern[str]:
    time = rf'"?([-+]?(?:\d++(?:{decimal}\d*+)?|{decimal}\d++)(?:[eE][-+]?\d{{1,3}})?)s?"?'
    return re.compile(rf"{time}(?P<separator>{separator}){time}(?:(?:{separator})(?P<rest>.*))?")


_ROWS = (_row_pattern("[.,]", r"\s*+[;|]\s*+|\s++"), _row_pattern(r"\.", r"\s*+,\s*+"))
_TWO_CELLS = re.compile(r'([^\t;]{1,40})([\t;])( *"?\d[^\t;]{0,40})(?=\2|$)')
_COMMENT = re.compile(r"\\|#(?![A-Z]+/[A0]|[A-Z]+[!?]\W+\d|#+[\t;,]\d)")
"""Audacity's frequency rows and comments, but not a spreadsheet's #N/A or #VALUE! in place of a time."""
_OTHER_MEANING = re.compile(r"\W*+(?:start|begin|onset)\S*+\W++(?:dur|len)|.*[\W_](?:ms|msec|min|samples)\b", re.I)
_NEARLY_A_ROW = re.compile(
    r"^\W*(?!\d+([-./])\d+\1\d+\b)\d|[\s;]\d+([.,]\d+)?[\s;]+\d+\b(?!:)|[\s;,]\d+\.\d+[\s;,]|[\t;,]\d+(,\d+)?[\t;]"
)
"""Starts with a number other than a date, or holds two numbers in a row, or a decimal: a mistyped label, no heading."""
_HTK_PER_S = 10_000_000
_HTK_SCORE = re.compile(r"\s[-+]?\d+\.\d+(\s.*)?$")


def format_lab(intervals: Iterable[Interval | Segment]) -> bytes:
    r"""The LAB file of the intervals, which Audacity also imports.

    >>> format_lab([Interval(0.5, 1.25, "cry")])
    b'0.5000\t1.2500\tcry\n'
    """
    return "".join(f"{i.start_s:.4f}\t{i.end_s:.4f}\t{' '.join(i.label.split())}\n" for i in intervals).encode()


def looks_like_labels(text: str) -> bool:
    """Whether at least half of the lines, apart from a heading, are labels."""
    rows = [_match(line) is not None for _, line in _lines(text)]
    if True not in rows:
        return False
    heading = min(rows.index(True), 3)
    return 2 * sum(rows) >= len(rows) - heading


def parse_lab(text: str, recording: str) -> list[Tier]:
    """Lines of words above the first label are a heading. Any other line that is no label is a problem."""
    rows: list[tuple[int, re.Match[str]]] = []
    problems: list[tuple[int, str]] = []
    lines = _lines(text)
    for number, line in lines:
        if row := _match(line):
            rows.append((number, row))
        elif rows or _NEARLY_A_ROW.search(line[:200]):
            problems.append((number, f"expected start and end in seconds, then a name, but found {line[:60]!r}"))
        elif _OTHER_MEANING.match(line[:200]):
            problems.append((number, f"the columns must be start and end in seconds, but are {line[:60]!r}"))
    if lines and not rows and not problems and not re.match(r"\W*(start|begin|onset)", lines[-1][1], re.I):
        problems.append((lines[0][0], "no line has a start and an end in seconds; leave the file empty for 'nothing'"))
    times = [(number, time) for number, row in rows for time in (row[1], row[3])]
    problems += _doubtful(times)
    if problems:
        raise Malformed(*problems)
    marks = [Mark(_seconds(row[1]), _seconds(row[3]), _name(row), number) for number, row in rows]
    if all(time.isdigit() for _, time in times) and _in_htk_units(marks):
        marks = [Mark(m.start_s / _HTK_PER_S, m.end_s / _HTK_PER_S, _HTK_SCORE.sub("", m.name), m.line) for m in marks]
    return [Tier(None, marks)]


def _lines(text: str) -> list[tuple[int, str]]:
    """Without empty rows, comments and Audacity's frequency rows."""
    lines = (line.strip().strip(",;\x1a\ufeff").strip() for line in text.replace("\u2212", "-").split("\n"))
    return [(n, line) for n, line in enumerate(lines, 1) if line.strip('",;\t ') and not _COMMENT.match(line)]


def _doubtful(times: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Times such as 1,200 in a file whose other times have decimal points, or the other way round."""
    marks = {mark for _, time in times for mark in ".," if mark in time}
    decimal = decimal_marks(time for _, time in times) if len(marks) == 2 else marks
    return [
        (number, f"{time} is ambiguous, as the file has both points and commas; write it as 1234.5")
        for number, time in times
        if marks - decimal and doubtful_mark(time) in marks - decimal
    ]


def _match(line: str) -> re.Match[str] | None:
    if cells := _TWO_CELLS.match(line):
        line = f"{ungrouped(cells[1].strip())}{cells[2]}{ungrouped(cells[3].strip())}{line[cells.end() :]}"
    return _ROWS[0].fullmatch(line) or _ROWS[1].fullmatch(line)


def _seconds(time: str) -> float:
    return float(time.replace(",", "."))


def _name(row: re.Match[str]) -> str:
    """Further columns, such as a confidence, are dropped where the separator is more than a space."""
    rest = row["rest"] or ""
    if quoted := re.match(r'"((?:[^"]|"")*+)"(?:$|[\t,;|])', rest):
        return quoted[1].replace('""', '"')
    separator = row["separator"].strip() or "\t"
    return rest.split(separator)[0].strip()


def _in_htk_units(marks: list[Mark]) -> bool:
    """Whole numbers of 100 ns. As seconds, a typical label would last for more than a day.

    Labels as short as phones count only on a grid of milliseconds, or they could be cries counted in samples.
    """
    on_grid = all(time % (_HTK_PER_S / 1000) == 0 for mark in marks for time in mark[:2])
    shortest = _HTK_PER_S * (0.01 if on_grid else 0.1)
    return bool(marks) and statistics.median(abs(mark.end_s - mark.start_s) for mark in marks) >= shortest
