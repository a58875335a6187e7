"""A stretch of one recording, read from the store at the resolution of a picture."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cryproc.store import layout
from cryproc.store.layout import Name
from cryproc.store.ledger import LABELS, SOURCES, Ledger, section
from cryproc.store.series import Series, chunk_frames
from cryproc.tasks import BACKGROUND, TASKS
from cryproc.timeline import runs

Span = tuple[float, float]
_MOST_LANES = 8
_F0_FINENESS = 4
"""F0 has narrower columns, because the mean of two frames on either side of a leap is a pitch that never was."""
_RANGE_DB = 30, 70
"""The least and the greatest range of levels that the colours of a spectrogram cover."""
_TICKS_HZ = (250, 500, 1000, 2000, 4000, 8000, 16000)


class Columns(NamedTuple):
    """Equally long columns that together cover `start_s` to `end_s`. `values` has shape (columns, tracks)."""

    start_s: float
    end_s: float
    values: NDArray[np.float64]

    @property
    def times_s(self) -> NDArray[np.float64]:
        """The middle of each column."""
        return self.start_s + (np.arange(len(self.values)) + 0.5) * (self.end_s - self.start_s) / len(self.values)


class Spectrogram(NamedTuple):
    """`shades` run from 0 to 1 over `range_db`, lowest band first. `ticks` gives the height, 0 to 1, of some Hz."""

    shades: Columns
    range_db: tuple[float, float]
    ticks: dict[int, float]


class Lane(NamedTuple):
    """Where one label holds. `covered` is the time that was looked at; elsewhere a gap says nothing."""

    label: str
    spans: list[Span]
    covered: list[Span]


def recording_length_s(ledger: Ledger, task: str, name: Name) -> float | None:
    """None unless the store has both the recording's annotation for `task` and the features behind it."""
    annotation = ledger.done(section("annotations", task), name)
    features = annotation and ledger.done(section("features", annotation["feature_set"]), name)
    return features["duration_s"] if features else None


def pool(series: Series, variable: str, span: Span, *, columns: int, peak: bool = False) -> Columns:
    """The mean, or the `peak`, of a variable in at most `columns` columns, passing over NaN. Reads chunk by chunk."""
    first = min(int(span[0] / series.hop_s), series.frame_count - 1)
    last = min(max(math.ceil(span[1] / series.hop_s), first + 1), series.frame_count)
    step, chunk = math.ceil((last - first) / columns), chunk_frames(series.hop_s)
    shape = math.ceil((last - first) / step), math.prod(series.arrays[variable]["shape"][1:])
    pooled, counts = np.full(shape, -np.inf if peak else 0.0), np.zeros(shape)
    for boundary in range(first - first % chunk, last, chunk):
        start, stop = max(boundary, first), min(boundary + chunk, last)
        values = series.read([variable], start, stop)[variable].astype(np.float32).reshape(stop - start, -1)
        into, cuts = np.unique((np.arange(start, stop) - first) // step, return_index=True)
        if peak:
            pooled[into] = np.fmax(pooled[into], np.fmax.reduceat(values, cuts))
        else:
            pooled[into] += np.add.reduceat(np.nan_to_num(values), cuts)
            counts[into] += np.add.reduceat(~np.isnan(values), cuts, dtype=np.float64)
    if not peak:
        pooled /= np.where(counts, counts, np.nan)
    return Columns(first * series.hop_s, (first + len(pooled) * step) * series.hop_s, pooled)


@dataclass(frozen=True)
class Excerpt:
    """The `span` of a recording that is annotated for `task`, in at most `columns` columns."""

    ledger: Ledger
    name: Name
    task: str
    span: Span
    columns: int

    def spectrogram(self) -> Spectrogram | None:
        """The loudest frame of each column, so that a short cry shows in a long stretch. None without mel bands."""
        if "log_mel" not in self._features.arrays:
            return None
        levels = pool(self._features, "log_mel", self.span, columns=self.columns, peak=True)
        high = float(levels.values.max())
        low = float(np.clip(np.percentile(levels.values, 20), high - _RANGE_DB[1], high))
        high = max(high, low + _RANGE_DB[0])
        bands_hz = self._features.read(["band_hz"])["band_hz"]
        heights = (np.arange(len(bands_hz)) + 0.5) / len(bands_hz)
        ticks = {hz: float(np.interp(hz, bands_hz, heights)) for hz in _TICKS_HZ if bands_hz[0] <= hz <= bands_hz[-1]}
        shades = np.clip((levels.values - low) / (high - low), 0, 1)
        return Spectrogram(levels._replace(values=shades), (low, high), ticks)

    def energy_db(self) -> Columns:
        """What can be shown of the sound where there is no spectrogram."""
        return pool(self._features, "energy_db", self.span, columns=self.columns, peak=True)

    def f0_hz(self) -> Columns | None:
        """The measured contour, NaN where unvoiced; None where nothing was measured."""
        if not self.ledger.done(section("measures", self.task), self.name):
            return None
        contour = Series(self.ledger.files, layout.contour(self.task, self.name))
        return pool(contour, "f0_hz", self.span, columns=_F0_FINENESS * self.columns)

    def scores(self) -> tuple[list[str], Columns]:
        """The names of the model's tracks, and their values."""
        scores = Series(self.ledger.files, layout.scores(self.task, self.name))
        return scores.attributes["tracks"], pool(scores, "score", self.span, columns=self.columns)

    def found(self, segments: Iterable[Sequence[Any]]) -> list[Lane]:
        """Lanes for the recording's segments, each of which begins with its start, end and label."""
        return self._lanes(segments, TASKS[self.task].labels, [self.span]) or [Lane("nothing", [], [self.span])]

    def reference(self) -> list[Lane]:
        """The user's labels as they were read: those of the task's classes or, if there are none, all of them."""
        files = (self.ledger.get(LABELS, self.name) or {}).get("files")
        if not files:
            return []
        marks = [row for file in files for row in file["intervals"] if row[2] != BACKGROUND]
        own = [row for row in marks if row[2] in TASKS[self.task].labels]
        stated = (self.ledger.get(SOURCES, self.name) or {}).get("spans")
        covered = self._visible(stated or [span for file in files for span in file["spans"] or [self.span]])
        return self._lanes(own or marks, (), covered) or [Lane("nothing", [], covered)]

    def _lanes(self, rows: Iterable[Sequence[Any]], always: Sequence[str], covered: list[Span]) -> list[Lane]:
        by_label: dict[str, list[Span]] = defaultdict(list, {label: [] for label in always})
        for start_s, end_s, label, *_ in rows:
            by_label[label].append((start_s, end_s))
        lanes = [Lane(label, self._visible(spans), covered) for label, spans in sorted(by_label.items())]
        fullest = sorted(lanes, key=lambda lane: sum(start_s - end_s for start_s, end_s in lane.spans))
        return sorted(fullest[:_MOST_LANES])

    def _visible(self, spans: Iterable[Sequence[float]]) -> list[Span]:
        """Spans cut to the excerpt and rounded outwards to whole columns, so that each shows and few are drawn."""
        (first_s, last_s), marked = self.span, np.zeros(self.columns, bool)
        column_s = (last_s - first_s) / self.columns
        for start_s, end_s in spans:
            if end_s > first_s:
                marked[max(int((start_s - first_s) / column_s), 0) : math.ceil((end_s - first_s) / column_s)] = True
        return [(first_s + start * column_s, first_s + stop * column_s) for start, stop in runs(marked).tolist()]

    @cached_property
    def _features(self) -> Series:
        """The features that the model read, unless they lack the mel bands and the store has the default set too."""
        used = (self.ledger.get(section("annotations", self.task), self.name) or {})["feature_set"]
        if used == "coro" and self.ledger.done(section("features", "cry"), self.name):
            used = "cry"
        return Series(self.ledger.files, layout.features(used, self.name))
