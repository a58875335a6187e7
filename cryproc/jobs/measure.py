"""Reread the detected stretches of a recording, and measure each cry unit in them."""

import bisect
import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cryproc.features.base import Floats, Variable
from cryproc.features.streaming import top_up
from cryproc.io.audio import Audio
from cryproc.jobs.work import AudioWork, reading_input
from cryproc.measures.definitions import CONTEXT_S, HOP_S, MEASURES, RATE_HZ
from cryproc.models.chunked import Findings
from cryproc.store import layout, records
from cryproc.store.ledger import Receipt
from cryproc.store.series import CHUNK_S, Series, chunk_count, chunk_frames
from cryproc.timeline import Segment, to_frame

if TYPE_CHECKING:
    from cryproc.measures.units import Measured

_LONGEST_STRETCH_S = 60
_SEEK_SAMPLES = 3 * RATE_HZ
"""A gap shorter than this is read through."""
_CONTOUR = {"f0_hz": Variable("fundamental frequency within the segments; NaN elsewhere and where unvoiced", "Hz", 0)}
_UNIT_COLUMNS = ("segment", "start_s", "end_s", "confidence", *(measure.name for measure in MEASURES))
_DIGITS = 6


class _Stretch(NamedTuple):
    """A segment, or a piece of a very long one, and the expirations in it if the model knows them."""

    segment: int
    start_s: float
    end_s: float
    units: list[Segment] | None


class _Result(NamedTuple):
    segment: int
    f0_median_hz: float
    units: list[dict[str, Any]]


class _Tape:
    """Overlapping spans of audio, asked for in order, each decoded once."""

    def __init__(self, audio: Audio) -> None:
        self._audio = audio
        self._blocks: Iterator[Floats] | None = None
        self._held, self._start = np.empty(0, np.float32), 0

    def take(self, start: int, stop: int) -> Floats:
        if self._blocks is None or not self._start <= start <= self._start + len(self._held) + _SEEK_SAMPLES:
            self._blocks, self._held, self._start = self._audio.blocks(RATE_HZ, start), self._held[:0], start
        self._held = top_up(self._held, self._blocks, stop - self._start)[start - self._start :]
        self._start = start
        return self._held[: stop - start]


@dataclass
class Measure(AudioWork):
    """A seekable file has one part for each chunk of its F0 contour, and any other file a single part."""

    task: str
    duration_s: float

    @property
    def cost_s(self) -> float:
        return self.duration_s

    def begin(self) -> int:
        if self.replaces:
            self._contour.delete()
        return len(self._chunks) if self._audio.info.seekable else 1

    def part(self, index: int) -> list[_Result]:
        tape, results = _Tape(self._audio), []
        for chunk in [index] if self._audio.info.seekable else self._chunks:
            first = chunk * chunk_frames(HOP_S)
            f0_hz = np.full(min(chunk_frames(HOP_S), self._frames - first), np.nan, np.float16)
            for stretch in self._stretches:
                if stretch.end_s > chunk * CHUNK_S and stretch.start_s < (chunk + 1) * CHUNK_S:
                    measured = self._measure(stretch, tape)
                    at = to_frame(measured.contour.start_s, HOP_S) - first
                    values = measured.contour.f0_hz[max(-at, 0) : max(len(f0_hz) - at, 0)]
                    f0_hz[max(at, 0) : max(at, 0) + len(values)] = values
                    if stretch.start_s >= chunk * CHUNK_S:
                        results.append(self._result(stretch, measured))
            self._contour.write_chunk(chunk, {"f0_hz": f0_hz}, middle=0)
        return results

    def finish(self, parts: Sequence[list[_Result]]) -> Receipt:
        results = [result for part in parts for result in part]
        medians: list[float | None] = [None] * len(self._findings.segments)
        for segment, group in itertools.groupby(results, lambda result: result.segment):
            if voiced := [result.f0_median_hz for result in group if not math.isnan(result.f0_median_hz)]:
                medians[segment] = _short(statistics.median(voiced))
        units = [unit for result in results for unit in result.units]
        self._contour.finish(self._frames, _CONTOUR, self.name._asdict())
        record = {"f0_median_hz": medians, "units": records.columns(units, _UNIT_COLUMNS)}
        records.write(self.files, layout.measure_record(self.task, self.name), record)
        return {"units": len(units)}

    def _measure(self, stretch: _Stretch, tape: _Tape) -> "Measured":
        from cryproc.measures.units import measure_stretch

        start = max(round((stretch.start_s - CONTEXT_S) * RATE_HZ), 0)
        with reading_input(self.audio):
            samples = tape.take(start, round((stretch.end_s + CONTEXT_S) * RATE_HZ))
        units = None if stretch.units is None else [(unit.start_s, unit.end_s) for unit in stretch.units]
        return measure_stretch(
            samples, offset_s=start / RATE_HZ, segment=stretch[1:3], units=units, settings=self.settings.measures
        )

    def _result(self, stretch: _Stretch, measured: "Measured") -> _Result:
        sources = stretch.units or [self._findings.segments[stretch.segment]] * len(measured.units)
        units = [
            {name: _short(value) for name, value in unit.items()}
            | {"start_s": round(unit["start_s"], 4), "end_s": round(unit["end_s"], 4)}
            | {"segment": stretch.segment, "confidence": source.confidence}
            for unit, source in zip(measured.units, sources, strict=True)
        ]
        return _Result(stretch.segment, measured.f0_median_hz, units)

    @cached_property
    def _stretches(self) -> list[_Stretch]:
        expirations, stretches = self._findings.expirations, []
        for number, segment in enumerate(self._findings.segments):
            if self.task == "phases":
                units: list[Segment] | None = [segment] if segment.label == "exp_cry" else []
            else:
                units = expirations and _starting_in(expirations, segment.start_s, segment.end_s)
            pieces = math.ceil((segment.end_s - segment.start_s) / _LONGEST_STRETCH_S)
            cuts = [_between_units(cut, units) for cut in np.linspace(*segment[:2], pieces + 1)[1:-1].tolist()]
            for start_s, end_s in itertools.pairwise(sorted({segment.start_s, *cuts, segment.end_s})):
                stretches.append(_Stretch(number, start_s, end_s, units and _starting_in(units, start_s, end_s)))
        return stretches

    @cached_property
    def _findings(self) -> Findings:
        return records.read_findings(self.files, layout.segment_record(self.task, self.name))

    @cached_property
    def _contour(self) -> Series:
        return Series(self.files, layout.contour(self.task, self.name), HOP_S)

    @property
    def _frames(self) -> int:
        return math.ceil(self.duration_s / HOP_S)

    @property
    def _chunks(self) -> range:
        return range(chunk_count(self._frames, HOP_S))


def _starting_in(units: list[Segment], start_s: float, end_s: float) -> list[Segment]:
    first, last = (bisect.bisect_left(units, time_s, key=lambda unit: unit.start_s) for time_s in (start_s, end_s))
    return [unit._replace(end_s=min(unit.end_s, end_s)) for unit in units[first:last]]


def _between_units(time_s: float, units: list[Segment] | None) -> float:
    """Move a cut out of the unit that it would split."""
    return next((unit.start_s for unit in units or () if unit.start_s < time_s < unit.end_s), time_s)


def _short(value: Any) -> Any:
    return value if isinstance(value, str) else float(f"{value:.{_DIGITS}g}")
