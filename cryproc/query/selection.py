"""Which rows of the cohort tables a query is about."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from cryproc.errors import UsageError
from cryproc.tasks import TASKS

Names = str | int | Iterable[str | int] | None
Moment = str | date | np.datetime64 | None
_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Selection:
    """Every condition must hold. `names` pairs a column with its values; the clock time is from `start` until `end`."""

    names: tuple[tuple[str, frozenset[str]], ...] = ()
    start: pd.Timestamp | None = None
    end: pd.Timestamp | None = None

    @property
    def timed(self) -> bool:
        return self.start is not None or self.end is not None

    @property
    def columns(self) -> set[str]:
        return {column for column, _ in self.names}

    @property
    def whole_sites(self) -> bool:
        return not self.timed and self.columns <= {"site", "task"}

    def __str__(self) -> str:
        parts = [f"{column} {some(values)}" for column, values in self.names]
        parts += [f"{word} {time}" for word, time in (("from", self.start), ("until", self.end)) if time is not None]
        return "; ".join(parts)

    def narrowed(self, recordings: pd.DataFrame, names: dict[str, Names], start: Moment, end: Moment) -> "Selection":
        """This and further conditions. A name that the cohort lacks is a slip, and raises `UsageError`."""
        added = []
        for column, given in names.items():
            if given is not None:
                values = frozenset(map(str, [given] if isinstance(given, str | int | np.integer) else given))
                known = set(TASKS if column == "task" else recordings[column])
                if unknown := values - known - set(full_names(recordings) if column == "recording" else ()):
                    raise UsageError(f"the store has no {column} {some(unknown)}; it has {some(known) or 'none'}")
                added.append((column, values))
        first, last = _moment(start), _moment(end)
        if first is not None and last is not None and last <= first:
            raise UsageError(f"the end, {last}, is not after the start; it is excluded, so a day ends at the next date")
        if (first is not None or last is not None) and recordings["start_time"].isna().all():
            raise UsageError("no recording has a start time to select by; give the manifest a start_time column")
        starts, ends = ([time for time in pair if time is not None] for pair in ((self.start, first), (self.end, last)))
        return Selection((*self.names, *added), max(starts, default=None), min(ends, default=None))

    def tasks(self, among: Iterable[str]) -> list[str]:
        return [task for task in among if all(task in values for column, values in self.names if column == "task")]

    def named(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows that meet the conditions on those columns that the frame has."""
        for column, values in self.names:
            if column in frame:
                chosen = frame[column].isin(values)
                if column == "recording" and any("/" in value for value in values):
                    chosen |= full_names(frame).isin(values)
                frame = frame[chosen]
        return frame

    def starting(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The named rows that start within the time."""
        frame = self.named(frame)
        if self.start is not None:
            frame = frame[frame["start_time"] >= self.start]
        return frame if self.end is None else frame[frame["start_time"] < self.end]

    def overlapping(self, recordings: pd.DataFrame) -> pd.DataFrame:
        """The named recordings that have any audio within the time."""
        frame = self.named(recordings)
        if self.start is not None:
            late_s = (self.start - frame["start_time"]).dt.total_seconds()
            frame = frame[(late_s <= 0) | (late_s < frame["duration_s"])]
        return frame if self.end is None else frame[frame["start_time"] < self.end]


def full_names(frame: pd.DataFrame) -> pd.Series:
    """Each row's `site/recording`."""
    return frame["site"] + "/" + frame["recording"]


def _moment(given: Moment) -> pd.Timestamp | None:
    """Text must be ISO 8601, since 03/04 is a different day in different countries."""
    if given is None:
        return None
    advice = f"{given!r} is not a time; write it as 2026-03-01 or 2026-03-01 22:30"
    if not isinstance(given, str | date | np.datetime64):
        raise UsageError(advice)
    try:
        moment = pd.to_datetime(given, format="ISO8601")
    except ValueError:
        raise UsageError(advice) from None
    if pd.isna(moment):
        raise UsageError(advice)
    if moment.tzinfo is not None:
        raise UsageError(f"a store keeps the time that each recorder's clock showed; give {given!r} without a zone")
    return moment


def some(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    ordered = sorted(names)
    more = f" and {len(ordered) - _NAMES_SHOWN} more" if len(ordered) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, ordered[:_NAMES_SHOWN])) + more
