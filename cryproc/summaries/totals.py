"""The summary tables.

Each recording is cut at the hours into cells, and a row of a table is a group of cells. Time is split at the edges;
a segment, bout or unit is counted in the cell where it starts.
"""

from typing import Any

import numpy as np
import pandas as pd

from cryproc.store.schema import RECORDINGS, SUMMARIES, TEXT
from cryproc.summaries.crying import TICKS_PER_S, Crying, Integers, Spans

_MILLISECOND, _MINUTE, _HOUR = TICKS_PER_S // 1000, 60 * TICKS_PER_S, 3600 * TICKS_PER_S
_HOURS_IN = {"hours": 1, "days": 24}
_DIGITS = 6

Columns = dict[str, Any]


class Totals:
    """The tables of `schema.SUMMARIES`, for all of the crying or for that from the clock time `start` until `end`."""

    def __init__(self, crying: Crying, *, start: pd.Timestamp | None = None, end: pd.Timestamp | None = None) -> None:
        self._crying, recordings = crying, crying.recordings
        self._on_clock = recordings["start_time"].notna().to_numpy()
        self._clock = np.where(self._on_clock, _clock_ticks(recordings["start_time"].to_numpy()), 0)
        self._cells, self._hour = self._cut(start, end)
        self._site, self._infant = (
            recordings.groupby(key).ngroup().to_numpy(np.int64) for key in ("site", ["site", "infant"])
        )
        declared = {column.name for column in RECORDINGS.columns}
        self._carried = [name for name in recordings if name not in declared]

    def table(self, name: str) -> pd.DataFrame:
        """One table, with the declared columns and then the covariates."""
        columns = self._bouts() if name == "bouts" else self._grouped(name)
        names = dict.fromkeys([*(column.name for column in SUMMARIES[name].columns), *self._carried])
        return pd.DataFrame({column: columns[column] for column in names})

    def _cut(self, start: pd.Timestamp | None, end: pd.Timestamp | None) -> tuple[Spans, Integers]:
        """The cells, and the hour of each: since 1970 on a known clock, and otherwise since the recording's start."""
        first, last = self._clock, self._clock + self._crying.length
        if start is not None:
            first = np.maximum(first, _clock_ticks(start.to_datetime64()))
        if end is not None:
            last = np.minimum(last, _clock_ticks(end.to_datetime64()))
        heard = (last > first) & (self._on_clock | (start is None and end is None))
        counts = heard * ((last - 1) // _HOUR - first // _HOUR + 1)
        owner = np.repeat(np.arange(len(counts)), counts)
        hour = (first // _HOUR - (np.cumsum(counts) - counts))[owner] + np.arange(len(owner))
        shift = (self._crying.base - self._clock)[owner]
        edges = np.maximum(hour * _HOUR, first[owner]), np.minimum((hour + 1) * _HOUR, last[owner])
        return Spans(owner, edges[0] + shift, edges[1] + shift), hour

    def _bouts(self) -> Columns:
        crying = self._crying
        bouts = crying.bouts[self._cells.holding(crying.bouts.start) >= 0]
        start, end = (edge - crying.base[bouts.owner] for edge in (bouts.start, bouts.end))
        columns = {name: values.array[bouts.owner] for name, values in crying.recordings.items()}
        return columns | {
            "start_s": start / TICKS_PER_S,
            "end_s": end / TICKS_PER_S,
            "duration_s": (end - start) / TICKS_PER_S,
            "start_time": self._times(bouts.owner, self._clock[bouts.owner] + start),
            "cry_s": crying.cries.within(bouts) / TICKS_PER_S,
            **self._findings(bouts, np.arange(len(start)), len(start)),
        }

    def _grouped(self, name: str) -> Columns:
        crying, cells, owner = self._crying, self._cells, self._cells.owner
        hours = _HOURS_IN.get(name, 1)
        period = self._hour // hours * hours
        keys = {"recording_totals": [owner], "infants": [self._infant[owner]], "sites": [self._site[owner]]}.get(
            name, [self._infant[owner], np.where(self._on_clock[owner], -1, owner), period]
        )
        _, first, group = np.unique(np.column_stack(keys), axis=0, return_index=True, return_inverse=True)
        group, size, lead = group.ravel(), len(first), owner[first]

        def minutes(spent: Integers) -> Any:
            return np.bincount(group, spent, size) / _MINUTE

        def distinct(codes: Integers) -> Integers:
            return np.bincount(np.unique(codes * size + group) % max(size, 1), minlength=size)

        recorded, cried = minutes(cells.end - cells.start), minutes(crying.cries.within(cells))
        columns = {key: crying.recordings[key].array[lead] for key in ("site", "infant", "recording", "start_time")}
        if name in _HOURS_IN:
            on_clock = self._on_clock[lead]
            columns["recording"][on_clock] = ""
            columns["start_time"] = self._times(lead, period[first] * _HOUR)
            columns["offset_s"] = np.where(on_clock, np.nan, period[first] * 3600)
            guessed = _count(group[crying.recordings["date_only"].to_numpy(bool, na_value=False)[owner]], size) > 0
            columns["hour_of_day"] = np.where(on_clock & ~guessed, period[first] % 24, np.nan)
        return columns | {
            "infant_count": distinct(self._infant[owner]),
            "recording_count": distinct(owner),
            "recorded_minutes": recorded.round(_DIGITS),
            "cry_minutes": cried.round(_DIGITS),
            "cry_minutes_per_hour": (60 * cried / recorded).round(_DIGITS),
            "bout_minutes": minutes(crying.bouts.within(cells)).round(_DIGITS),
            "bout_count": _count(_group_of(crying.bouts, cells, group), size),
            **self._findings(cells, group, size),
            **{column: _shared(crying.recordings[column], owner, group, lead) for column in self._carried},
        }

    def _findings(self, cells: Spans, group: Integers, size: int) -> Columns:
        """The counts and the units' summaries for each of `size` groups of cells."""
        crying = self._crying
        of_units = _group_of(crying.units, cells, group)
        grouped = crying.unit_values.groupby(of_units)
        mean, median, deviation = (
            found.reindex(range(size)).round(_DIGITS) for found in (grouped.mean(), grouped.median(), grouped.std())
        )
        return {
            "segment_count": _count(_group_of(crying.segments, cells, group), size),
            "unit_count": _count(of_units, size),
            "f0_mean_hz": mean["f0_mean_hz"].to_numpy(),
            "f0_median_hz": median["f0_median_hz"].to_numpy(),
            "f0_between_units_sd_hz": deviation["f0_mean_hz"].to_numpy(),
            "unit_mean_s": mean["duration_s"].to_numpy(),
            "unit_median_s": median["duration_s"].to_numpy(),
        }

    def _times(self, owner: Integers, clock: Integers) -> Any:
        times = ((clock + _MILLISECOND // 2) // _MILLISECOND).astype("datetime64[ms]")
        return np.where(self._on_clock[owner], times, np.datetime64("NaT", "ms"))


def _clock_ticks(times: Any) -> Integers:
    return np.asarray(times).astype("datetime64[ms]").astype(np.int64) * _MILLISECOND


def _group_of(events: Spans, cells: Spans, group: Integers) -> Integers:
    """The group of the cell in which each event starts, or -1."""
    return np.append(group, -1)[cells.holding(events.start)]


def _count(groups: Integers, size: int) -> Integers:
    return np.bincount(groups[groups >= 0], minlength=size)


def _shared(values: pd.Series, owner: Integers, group: Integers, lead: Integers) -> pd.Series:
    """Each group's value where all its recordings have the same. `lead` is one recording of each group."""
    codes = values.factorize()[0]
    agreed = _count(group[codes[owner] != codes[lead][group]], len(lead)) == 0
    return pd.Series(values.array[lead]).where(agreed, "" if values.dtype == TEXT else np.nan)
