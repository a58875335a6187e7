"""Event-by-event agreement: which found events match a true one, and how far off their boundaries are."""

import bisect
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cryproc.timeline import Interval, Segment

Span = tuple[float, float]
LEAST_OVERLAP = 0.5
_DECIMALS = 9


class Matches(NamedTuple):
    """Counts of events, and the boundary errors of the matched ones: found less true, so late is positive."""

    true: int
    found: int
    matched: int
    onsets_s: list[float]
    offsets_s: list[float]


def by_span(intervals: Iterable[Interval | Segment], spans: Sequence[Span]) -> list[list[Interval]]:
    """For each of the sorted, disjoint `spans`, the parts of the intervals that lie in it.

    >>> [[interval[:2] for interval in inside] for inside in by_span([Interval(1, 5, "cry")], [(0, 2), (4, 6)])]
    [[(1, 2)], [(4, 5)]]
    """
    ends = [end_s for _, end_s in spans]
    parts: list[list[Interval]] = [[] for _ in spans]
    for start_s, end_s, label, *_ in intervals:
        at = bisect.bisect(ends, start_s)
        while at < len(spans) and spans[at][0] < end_s:
            parts[at].append(Interval(max(start_s, spans[at][0]), min(end_s, ends[at]), label))
            at += 1
    return parts


def events(intervals: Iterable[Interval], label: str) -> list[Interval]:
    """One label's intervals in order. Those that overlap are one event; those that only touch stay two."""
    found: list[Interval] = []
    for interval in sorted(interval for interval in intervals if interval.label == label):
        if found and interval.start_s < found[-1].end_s:
            found[-1] = found[-1]._replace(end_s=max(interval.end_s, found[-1].end_s))
        else:
            found.append(interval)
    return found


def pair(
    truth: Sequence[Interval], found: Sequence[Interval], *, least_overlap: float = LEAST_OVERLAP
) -> list[tuple[int, int]]:
    """Indices of matched `events`: as many one-to-one pairs as possible and, of such sets, the best overlapping.

    Two events may pair if their intersection is at least `least_overlap` of their union. Candidates that share an
    event are neighbours in time, so one pass finds the best set.

    >>> pair([Interval(0, 1, "cry"), Interval(2, 3, "cry")], [Interval(2.1, 3, "cry")])
    [(1, 0)]
    """
    candidates = [each for each in _overlapping(truth, found) if round(each[2], _DECIMALS) >= least_overlap]
    best, resumes, free = [(0, 0.0)], [], 0
    for true, said, overlap in candidates:
        while candidates[free][0] != true and candidates[free][1] != said:
            free += 1
        resumes.append(free)
        best.append(max(best[-1], (best[free][0] + 1, best[free][1] + overlap)))
    pairs, left = [], len(candidates)
    while left:
        if best[left] == best[left - 1]:
            left -= 1
        else:
            pairs.append(candidates[left - 1][:2])
            left = resumes[left - 1]
    return pairs[::-1]


def _overlapping(truth: Sequence[Interval], found: Sequence[Interval]) -> Iterator[tuple[int, int, float]]:
    """Each overlapping pair in time order, with its intersection over its union."""
    true = said = 0
    while true < len(truth) and said < len(found):
        first, second, third, last = (
            *sorted((truth[true][0], found[said][0])),
            *sorted((truth[true][1], found[said][1])),
        )
        if third > second:
            yield true, said, (third - second) / (last - first)
        if truth[true].end_s <= found[said].end_s:
            true += 1
        else:
            said += 1


def match(
    truth: Iterable[Interval],
    found: Iterable[Interval],
    label: str,
    spans: Sequence[Span],
    *,
    least_overlap: float = LEAST_OVERLAP,
) -> Matches:
    """Match one label's events within the scored spans. A boundary that both have at a span's edge is not measured."""
    parts = []
    sides = (by_span(events(side, label), spans) for side in (truth, found))
    for span, true, said in zip(spans, *sides, strict=True):
        pairs = [(true[i], said[j]) for i, j in pair(true, said, least_overlap=least_overlap)]
        onsets_s = [b.start_s - a.start_s for a, b in pairs if not a.start_s == b.start_s == span[0]]
        offsets_s = [b.end_s - a.end_s for a, b in pairs if not a.end_s == b.end_s == span[1]]
        parts.append(Matches(len(true), len(said), len(pairs), onsets_s, offsets_s))
    return total(parts)


def total(parts: Sequence[Matches]) -> Matches:
    """The matches of several spans, labels or recordings together."""
    return Matches(
        sum(part.true for part in parts),
        sum(part.found for part in parts),
        sum(part.matched for part in parts),
        [error_s for part in parts for error_s in part.onsets_s],
        [error_s for part in parts for error_s in part.offsets_s],
    )


def event_figures(matches: Matches) -> dict[str, float]:
    """Counts, ratios and boundary errors. An undefined figure is NaN."""
    true, found, matched = matches[:3]
    row: dict[str, float] = {"reference_events": true, "found_events": found, "matched_events": matched}
    for name, whole in (("precision", found), ("recall", true), ("f1", (true + found) / 2)):
        row[f"event_{name}"] = matched / whole if whole else math.nan
    for name, measured in (("onset", matches.onsets_s), ("offset", matches.offsets_s)):
        errors_s = np.array(measured or [math.nan])
        sizes_s = np.abs(errors_s)
        figures = {"bias": errors_s.mean(), "mean": sizes_s.mean(), "median": np.median(sizes_s)}
        row |= {f"{name}_{kind}_s": round(float(value), 6) for kind, value in figures.items()}
    return row
