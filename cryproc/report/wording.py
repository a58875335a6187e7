"""Numbers and names, as the report, the plots and the summaries print them."""

import math
import re

MISSING = "\N{EN DASH}"
ORIGINS = {
    "labels": "trained on the site's labels",
    "pooled": "trained on other sites' labels",
    "bundled": "bundled",
    "self-trained": "self-trained",
    "given": "given with --model",
}
"""Where a site's model came from."""
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def shortened(text: str, most: int = 80) -> str:
    """A user's text on one line of at most `most` characters. Names often differ only at the end, so that is kept.

    >>> shortened("ward 3/a very long night/0017", 15)
    'ward 3/…ht/0017'
    """
    half = (most - 1) // 2
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text if len(text) <= most else f"{text[:half]}…{text[-half:]}")


def number(value: float, digits: int = 0) -> str:
    """With thousands apart, and a dash for NaN."""
    return MISSING if math.isnan(value) else f"{value:,.{digits}f}"


def duration(time_s: float) -> str:
    """In the unit that suits it.

    >>> [duration(time_s) for time_s in (4.26, 150, 7_200_000)]
    ['4.3 s', '2.5 min', '2,000.0 h']
    """
    size_s, unit = (3600, "h") if time_s >= 3600 else (60, "min") if time_s >= 60 else (1, "s")
    return MISSING if math.isnan(time_s) else f"{number(time_s / size_s, 1)} {unit}"


def clock(time_s: float) -> str:
    """Hours, minutes and seconds.

    >>> clock(93784.2)
    '26:03:04'
    """
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"
