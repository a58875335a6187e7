"""Decimal marks and thousands separators, as spreadsheets in any locale write them."""

import re
import unicodedata
from collections.abc import Iterable


def ungrouped(number: str) -> str:
    """Without the thousands separators that cannot be a decimal mark. Other text comes back as it is.

    >>> ungrouped("1 200,5"), ungrouped("1.200,5"), ungrouped("1,200")
    ('1200,5', '1200,5', '1,200')
    """
    number = unicodedata.normalize("NFKC", number)
    grouped = re.fullmatch(r'"?[1-9]\d{0,2}([., \'\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?"?', number)
    return number.replace(grouped[1], "") if grouped and not doubtful_mark(number.strip('"')) else number


def doubtful_mark(number: str) -> str | None:
    """The mark in a number such as 1,200 or 1.200, which could be a decimal mark or a thousands separator."""
    found = re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", number)
    return found[1] if found else None


def decimal_marks(numbers: Iterable[str]) -> set[str]:
    """The marks that these numbers show beyond doubt to be decimal."""
    plain = (ungrouped(number[:100]) for number in numbers)
    return {found[1] for number in plain if not doubtful_mark(number) and (found := re.search(r"([.,])\d", number))}
