"""The crying of a cohort on one axis of whole ticks, with the recordings laid end to end, so that sums are exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cryproc.settings.labels import LabelSettings

TICKS_PER_S = 10_000
CRY_TASKS = ("cry", "phases")
BOUT_GAP_S, SHORT_BOUT_S = 5.0, 5.0
"""Yao et al.'s episodes: gaps up to the first are bridged, and what then lasts no longer than the second is dropped."""

OWNER = "owner"
UNIT_VALUES = ("f0_mean_hz", "f0_median_hz", "duration_s")

Integers = NDArray[np.int64]


def ticks(time_s: Any) -> Integers:
    return np.rint(np.asarray(time_s, np.float64) * TICKS_PER_S).astype(np.int64)


def counted(recordings: pd.DataFrame, tasks: Sequence[str] = CRY_TASKS) -> pd.DataFrame:
    """The recordings that count, each with the first of `tasks` that it is annotated for as its `task`.

    Those that failed or lack such an annotation are left out, and so are all but the first with the same sound.
    """
    task = np.full(len(recordings), "", object)
    for name in reversed(tasks):
        task[(recordings[f"{name}_model"] != "").to_numpy(bool)] = name
    frame = recordings.assign(task=pd.array(task, "string"))
    frame = frame[(frame["status"] == "ok") & (frame["task"] != "")]
    sound = frame["duplicate_of"].where(frame["duplicate_of"] != "", frame["site"] + "/" + frame["recording"])
    return frame[~sound.duplicated()]


def owned(rows: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
    """The segments or units of counted recordings and their tasks, with the position of each one's `OWNER`."""
    key = ["site", "recording", "task"]
    return rows.merge(recordings[key].assign(**{OWNER: np.arange(len(recordings))}), on=key)


@dataclass(frozen=True)
class Spans:
    """Half-open spans of the axis in order of their starts, and the position of the recording that holds each."""

    owner: Integers
    start: Integers
    end: Integers

    def __getitem__(self, which: Any) -> "Spans":
        return Spans(self.owner[which], self.start[which], self.end[which])

    def bridged(self, gap: Integers) -> "Spans":
        """Joined across gaps of up to `gap` ticks, which is one number or one for each span, within a recording."""
        reach, opens = np.maximum.accumulate(self.end), np.ones(len(self.start), bool)
        opens[1:] = (self.start - gap)[1:] > reach[:-1]
        opens[1:] |= np.diff(self.owner) != 0
        return Spans(self.owner[opens], self.start[opens], reach[np.roll(opens, -1)])

    def within(self, others: "Spans") -> Integers:
        """The ticks of these spans, which must not overlap, inside each of the others."""
        sums, ends = np.append(0, np.cumsum(self.end - self.start)), np.append(0, self.end)

        def before(time: Integers) -> Integers:
            begun = np.searchsorted(self.start, time)
            return sums[begun] - np.maximum(ends[begun] - time, 0)

        return before(others.end) - before(others.start)

    def holding(self, time: Integers) -> Integers:
        """The position of the span that holds each time, or -1. The spans must not overlap."""
        begun = np.searchsorted(self.start, time, side="right")
        return np.where(time < np.append(0, self.end)[begun], begun - 1, -1)


class Crying:
    """What was found in `recordings`. The arguments are as `counted` and `owned` return them.

    `base` is where each recording starts on the axis.
    """

    def __init__(
        self,
        recordings: pd.DataFrame,
        segments: pd.DataFrame,
        units: pd.DataFrame,
        *,
        bout_gap_s: float = BOUT_GAP_S,
        short_bout_s: float = SHORT_BOUT_S,
    ) -> None:
        self.recordings = recordings.reset_index(drop=True)
        self.length = ticks(recordings["duration_s"])
        self.base = np.cumsum(self.length) - self.length
        self.segments, _ = self._place(segments)
        self.units, rows = self._place(units)
        self.unit_values = units[list(UNIT_VALUES)].iloc[rows].reset_index(drop=True)
        breathing = (recordings["task"] == "phases").to_numpy(bool)[self.segments.owner]
        self.cries = self.segments.bridged(breathing * ticks(LabelSettings().bridge_s))
        episodes = self.cries.bridged(ticks(bout_gap_s))
        self.bouts = episodes[episodes.end - episodes.start > ticks(short_bout_s)]

    def _place(self, rows: pd.DataFrame) -> tuple[Spans, Integers]:
        """The spans of the rows, and the position of each in `rows`."""
        owner = rows[OWNER].to_numpy(np.int64)
        start, end = (
            self.base[owner] + np.minimum(ticks(rows[name]), self.length[owner] - margin)
            for name, margin in (("start_s", 1), ("end_s", 0))
        )
        order = np.argsort(start, kind="stable")
        return Spans(owner, start, end)[order], order
