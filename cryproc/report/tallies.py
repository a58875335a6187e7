"""What the report needs of the segments and units, in memory that does not grow with their number."""

import pandas as pd
import pyarrow as pa

COUNT = "count"


class Tallies:
    """Frames of distinct values, each with its `count`. The units are those of the first task that has any."""

    def __init__(self) -> None:
        self.segments = _none("task", "label", "duration_s")
        self.unit_durations, self.unit_pitches = _none("duration_s"), _none("f0_median_hz")
        self._unit_task: str | None = None

    def add(self, segments: pa.Table, units: pa.Table) -> None:
        """Count more rows of the two tables."""
        self.segments = _with(self.segments, segments.select(["task", "label", "duration_s"]).to_pandas())
        if len(units):
            rows = units.select(["task", "duration_s", "f0_median_hz"]).to_pandas()
            self._unit_task = self._unit_task or rows["task"].iloc[0]
            rows = rows[rows["task"] == self._unit_task]
            self.unit_durations = _with(self.unit_durations, rows[["duration_s"]])
            self.unit_pitches = _with(self.unit_pitches, rows[["f0_median_hz"]].round(1))

    def found_s(self, task: str) -> float:
        own = self.segments[self.segments["task"] == task]
        return float((own["duration_s"] * own[COUNT]).sum())


def _none(*columns: str) -> pd.DataFrame:
    return pd.DataFrame(columns=[*columns, COUNT])


def _with(tally: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    parts = [tally, rows.assign(count=1)] if len(tally) else [rows.assign(count=1)]
    return pd.concat(parts).groupby(list(rows), as_index=False)[COUNT].sum()
