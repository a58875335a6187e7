"""The report's bar charts. Positions and heights are shares, from 0 to 1, of the chart."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cryproc.report.tallies import COUNT, Tallies
from cryproc.report.wording import duration, number, shortened

_DURATION_EDGES_S = np.geomspace(0.03, 100, 41)
_DURATION_TICKS_S = (0.1, 0.3, 1, 3, 10, 30)
_F0_EDGES_HZ = np.geomspace(150, 2000, 51)
_F0_TICKS_HZ = (200, 300, 500, 1000, 1500)
_MOST_LABELS = 4


class Chart(NamedTuple):
    """Each bar has a height and a tooltip; a height of None means that nothing is known there."""

    title: str
    note: str
    bars: Sequence[tuple[float | None, str]]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]


def _scaled(values: NDArray[np.floating], least_step: float) -> tuple[list[float | None], list[tuple[float, str]]]:
    """Heights, and up to five round ticks that reach the highest value."""
    highest = max(float(np.nanmax(values, initial=0)), least_step)
    power = 10.0 ** math.floor(math.log10(highest / 4))
    step = max(next(factor * power for factor in (1, 2, 5, 10, 20) if 4 * factor * power >= highest), least_step)
    steps = math.ceil(highest / step - 1e-9)
    heights = [None if math.isnan(value) else value / (steps * step) for value in values.tolist()]
    return heights, [(index / steps, f"{index * step:,.10g}") for index in range(steps + 1)]


def hours_of_day(hours: pd.DataFrame) -> Chart | None:
    """From the `hours` table. It is None if no crying was looked for, and has no bars if no clock time is known."""
    if hours.empty:
        return None
    title, timed = "Minutes of crying for each hour recorded", hours["hour_of_day"].notna()
    if not timed.any():
        return Chart(title, "No recording has a start time. A start_time column in the manifest gives one.", [], [], [])
    sums = hours.groupby("hour_of_day")[["cry_minutes", "recorded_minutes"]].sum().reindex(range(24))
    heights, y_ticks = _scaled((60 * sums["cry_minutes"] / sums["recorded_minutes"]).to_numpy(), 0.01)
    tips = [
        "nothing recorded" if math.isnan(recorded) else f"{duration(60 * cried)} in {duration(60 * recorded)}"
        for cried, recorded in sums.to_numpy()
    ]
    note = f"All sites, by the recorders' clocks; {duration(60 * sums['recorded_minutes'].sum())} of audio."
    if None in heights:
        note += " Nothing was recorded in the grey hours."
    if not timed.all():
        note += f" Left out: {duration(60 * hours['recorded_minutes'][~timed].sum())} without a time of day."
    x_ticks = [(hour / 24, f"{hour:02d}:00") for hour in range(0, 24, 2)]
    return Chart(title, note, list(zip(heights, tips, strict=True)), x_ticks, y_ticks)


def histogram(title: str, tally: pd.DataFrame, edges: NDArray[np.floating], ticks: Sequence[float], unit: str) -> Chart:
    """From rising values and their counts, in bins of equal ratio. The outer bins also take what lies beyond them."""
    values, weights = tally.iloc[:, -2].to_numpy(float), tally[COUNT].to_numpy(np.int64)
    counts, _ = np.histogram(values.clip(edges[0], edges[-1]), edges, weights=weights)
    heights, y_ticks = _scaled(counts.astype(float), 1)
    reached = np.cumsum(weights)
    ranks = np.column_stack([reached - weights, reached - 1]).ravel()
    quartiles = np.interp(np.array([0.25, 0.5, 0.75]) * ranks[-1], ranks, values.repeat(2))
    low, median, high = (f"{round(value, 2 if value < 100 else 0):g}" for value in quartiles)
    note = f"n = {reached[-1]:,}; median {median} {unit}; quartiles {low} and {high}"
    positions = np.log(np.divide(ticks, edges[0])) / np.log(edges[-1] / edges[0])
    x_ticks = [(float(position), f"{tick:g}") for position, tick in zip(positions, ticks, strict=True)]
    return Chart(f"{title} ({unit})", note, list(zip(heights, map(number, counts), strict=True)), x_ticks, y_ticks)


def distributions(tallies: Tallies) -> list[Chart]:
    """Durations for each task's commonest labels, and duration and F0 of the cry units."""
    durations, charts = (_DURATION_EDGES_S, _DURATION_TICKS_S, "s"), []
    for _, found in tallies.segments.groupby("task"):
        for label in sorted(found.groupby("label")[COUNT].sum().nlargest(_MOST_LABELS).index):
            title = f"Duration of “{shortened(label, 20)}” segments"
            charts.append(histogram(title, found[found["label"] == label], *durations))
    if len(tallies.unit_durations):
        charts.append(histogram("Duration of cry units", tallies.unit_durations, *durations))
    if len(pitches := tallies.unit_pitches):
        charts.append(histogram("Median F0 of voiced cry units", pitches, _F0_EDGES_HZ, _F0_TICKS_HZ, "Hz"))
    return charts
