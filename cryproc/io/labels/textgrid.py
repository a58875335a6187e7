"""Praat TextGrids, through praatio."""

import re
from collections.abc import Sequence

from cryproc.io.labels.marks import Malformed, Mark, Tier
from cryproc.io.labels.tiers import spread
from cryproc.timeline import Interval

_VALUE = re.compile(r'"(?:[^"]|"")*+"|!.*|(?<![^\s=])[-+]?[.,]?\d[\d.,]*+(?:[eE][-+]?\d{1,3})?(?!\S)')
_HEADER_VALUES = 5
_TIER_HEADER_VALUES = 5


def parse_textgrid(text: str, recording: str) -> list[Tier]:
    """Long or short form.

    To Praat both are the same run of texts and numbers, with comments between. praatio gets that run alone, because its
    reader of the long form drops minus signs and fails on exponents. It also stops silently at a fault, so what it
    returns is checked against the counts in the file.
    """
    from praatio.utilities.textgrid_io import parseTextgridStr

    try:
        values, lines = _values(text)
        if values[1] != '"TextGrid"':
            raise ValueError(values[1])
        short = "\n".join(['File type = "ooTextFile short"', '"TextGrid"', "", *values[2:], ""])
        parsed = parseTextgridStr(short, includeEmptyIntervals=True)["tiers"]
    except (ValueError, IndexError):
        raise Malformed((1, "not a TextGrid in text form; in Praat, use 'Save as text file'")) from None
    tiers = []
    index = _HEADER_VALUES
    for tier in parsed:
        width = 3 if tier["class"] == "IntervalTier" else 2
        index += _TIER_HEADER_VALUES
        try:
            marks = [
                Mark(float(entry[0]), float(entry[-2]), entry[-1], lines[index + width * number])
                for number, entry in enumerate(tier["entries"])
            ]
            complete = float(values[index - 1]) == len(marks)
        except (ValueError, IndexError):
            complete = False
        if not complete:
            raise Malformed((lines[min(index, len(lines)) - 1], f"tier {tier['name']!r} is cut short or damaged"))
        index += width * len(marks)
        tiers.append(Tier(tier["name"], [mark for mark in marks if mark.name]))
    if values[_HEADER_VALUES - 1] != f"{len(tiers):.9f}" or index != len(values):
        raise Malformed((lines[-1], "the TextGrid is cut short or damaged"))
    return tiers


def _values(text: str) -> tuple[list[str], list[int]]:
    values, lines = [], []
    line, offset = 1, 0
    for found in _VALUE.finditer(text):
        line += text.count("\n", offset, found.start())
        offset = found.start()
        if found[0][0] != "!":
            values.append(found[0] if found[0][0] == '"' else f"{float(found[0].replace(',', '.')):.9f}")
            lines.append(line)
    return values, lines


def write_textgrid(intervals: Sequence[Interval], duration_s: float, recording: str) -> bytes:
    from praatio.utilities.textgrid_io import getTextgridAsStr

    span = {"xmin": 0.0, "xmax": max([duration_s, 0.001, *(interval.end_s for interval in intervals)])}
    tiers = [
        {"class": "IntervalTier", "name": name, "entries": entries, **span}
        for name, entries in spread(intervals).items()
    ]
    return getTextgridAsStr({"tiers": tiers, **span}, "long_textgrid", includeBlankSpaces=True).encode()
