"""Dates and seconds as people type them. A value that could mean two things raises ValueError, naming the fix."""

import re
from collections.abc import Iterable
from datetime import datetime

from cryproc.io.numbers import doubtful_mark, ungrouped

_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "unknown"))
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2}) ?([ /.-]) ?(\d{1,2}) ?\2 ?(?:\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"\W*\d{4}[ /.-]\d")
_DATE_AND_CLOCK = re.compile(r"(\w+([ /.-])\w+\2\d+|\d{8})[ T-]+(\d\d?)([ .-])(\d\d)(?:\4(\d\d))?(?!\d)")
"""A time of day without colons, as in file names. dateutil would read 13-10-00 as 13:00 in some time zone."""
_ISO_ADVICE = "write it as 2024-02-01 13:30:00"


def is_missing(cell: str) -> bool:
    """For dates and numbers only: an id may well be `NA`."""
    return cell.casefold() in _MISSING


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """What the unambiguous dates of a column show, or None if they show neither order or both."""
    dates = [(int(found[1]), int(found[3])) for cell in cells if (found := _day_and_month(cell))]
    orders = {first > 12 for first, second in dates if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def parse_time(cell: str, *, day_first: bool | None) -> str:
    """ISO 8601, as the local clock showed it: a time zone is dropped. A date without a time of day stays a date.

    >>> parse_time("1 Feb 2024 1:30 pm", day_first=None)
    '2024-02-01T13:30:00'
    """
    from dateutil import parser

    text = _plain(cell)
    if found := _day_and_month(cell):
        first, second = int(found[1]), int(found[3])
        if day_first is None and found[2] != "." and first != second and max(first, second) <= 12:
            raise ValueError(f"start_time {cell!r} could have the day or the month first; {_ISO_ADVICE}")
    elif re.match(r"\d{6}(?!\d\d)", text):
        raise ValueError(f"start_time {cell!r} could have the day, the month or the year first; {_ISO_ADVICE}")
    day_first = bool(found) and day_first is not False
    try:
        # Whatever the cell leaves out is taken from the default, so two defaults show what that is.
        one, other = (
            parser.parse(text, default=default, dayfirst=day_first, ignoretz=True)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
        )
        if one.date() == other.date() and one.year >= 1900:
            return one.isoformat() if one == other else one.date().isoformat()
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"start_time {cell[:100]!r} is not a full date; {_ISO_ADVICE}")


def _plain(cell: str) -> str:
    text = cell[:100].replace("_", " ")
    found = _DATE_AND_CLOCK.match(text)
    return f"{found[1]} {found[3]}:{found[5]}:{found[6] or '00'}{text[found.end() :]}" if found else text


def _day_and_month(cell: str) -> re.Match[str] | None:
    """A date of numbers with the year last."""
    return None if _YEAR_FIRST.match(text := _plain(cell)) else _DAY_AND_MONTH.search(text)


def parse_seconds(cell: str, *, marks: set[str]) -> float:
    """`marks` are the decimal marks that other cells show to be in use.

    >>> parse_seconds("1:10:00", marks=set()), parse_seconds("12,5", marks=set())
    (4200.0, 12.5)
    """
    text = ungrouped(cell[:100].removesuffix("sec").removesuffix("s").strip())
    if clock := re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)", text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if (mark := doubtful_mark(text)) and mark not in (marks or "."):
        raise ValueError(f"{cell!r} could hold a decimal mark or a thousands separator; write it as 1234.5")
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", text):
        raise ValueError(f"{cell[:100]!r} is not a time in seconds or in hours:minutes:seconds")
    return float(text.replace(",", "."))
