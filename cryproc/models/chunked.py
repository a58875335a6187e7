"""Run a model over a recording of any length, a chunk at a time.

The chunks lie on a fixed grid, so the result does not depend on how they are shared among workers.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cryproc.errors import CryprocError
from cryproc.features.base import Frames
from cryproc.models.base import Model, Scores
from cryproc.settings import Settings
from cryproc.timeline import Segment, to_frame

StoredScores = dict[str, NDArray[np.float16]]
_DECIMALS = 4
_LARGEST = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class Findings:
    """What a model found in one recording. `expirations` is None where the method cannot tell them apart."""

    segments: list[Segment]
    expirations: list[Segment] | None


@dataclass(frozen=True)
class Chunked:
    """A model and the frame grid of one recording. With `spans`, only the chunks that they touch are decoded."""

    model: Model
    settings: Settings
    hop_s: float
    frames: int
    chunk_frames: int
    spans: Sequence[tuple[float, float]] = ((0, math.inf),)

    @property
    def chunks(self) -> list[int]:
        chunk_s = self.chunk_frames * self.hop_s
        return [
            chunk
            for chunk in range(-(-self.frames // self.chunk_frames))
            if any(start_s < (chunk + 1) * chunk_s and end_s > chunk * chunk_s for start_s, end_s in self.spans)
        ]

    def score(self, chunk: int, read: Callable[[int, int], Frames]) -> StoredScores:
        """One chunk's scores at stored precision. `read(start, stop)` gives features."""
        first, start, stop, last = self._window(chunk)
        scores = self.model.score(read(first, last), self.settings)
        if not all(np.isfinite(track).all() for track in scores.values()):
            raise CryprocError("the model gave scores that are not finite")
        return {
            name: np.clip(track[start - first : stop - first], -_LARGEST, _LARGEST).astype(np.float16)
            for name, track in scores.items()
        }

    def decode(self, read: Callable[[int, int], StoredScores], duration_s: float) -> Findings:
        """The segments of the whole recording. `read(start, stop)` gives stored scores."""
        segments: list[Segment] = []
        expirations: list[Segment] | None = None
        for chunk in self.chunks:
            first, start, stop, last = self._window(chunk)
            scores: Scores = {name: track.astype(np.float32) for name, track in read(first, last).items()}
            bounds = first * self.hop_s, start * self.hop_s, min(stop * self.hop_s, duration_s)
            _extend(segments, self.model.decode(scores, self.hop_s, self.settings), *bounds)
            if (units := self.model.expirations(scores, self.hop_s, self.settings)) is not None:
                expirations = expirations or []
                _extend(expirations, units, *bounds)
        return Findings(segments, expirations)

    def find(self, read: Callable[[int, int], Frames], duration_s: float) -> Findings:
        """Score and decode without a store."""
        scored: dict[int, StoredScores] = {}

        def scores(start: int, stop: int) -> StoredScores:
            wanted = range(start // self.chunk_frames, -(-stop // self.chunk_frames))
            parts = {chunk: scored.get(chunk) or self.score(chunk, read) for chunk in wanted}
            scored.clear()
            scored.update(parts)
            offset = wanted[0] * self.chunk_frames
            return {
                name: np.concatenate([part[name] for part in parts.values()])[start - offset : stop - offset]
                for name in parts[wanted[0]]
            }

        return self.decode(scores, duration_s)

    def _window(self, chunk: int) -> tuple[int, int, int, int]:
        """Where the context starts, the chunk starts, the chunk stops and the context stops."""
        context = to_frame(self.model.context_s, self.hop_s)
        start, stop = chunk * self.chunk_frames, min((chunk + 1) * self.chunk_frames, self.frames)
        return max(start - context, 0), start, stop, min(stop + context, self.frames)


def _extend(segments: list[Segment], found: Iterable[Segment], offset_s: float, start_s: float, end_s: float) -> None:
    """Add the parts of `found` that lie in a chunk, joining those that the chunk's start had cut."""
    start_s, end_s = round(start_s, _DECIMALS), round(end_s, _DECIMALS)
    cut = {segment.label: at for at, segment in enumerate(segments) if segment.end_s == start_s}
    for segment in sorted(found):
        first = max(round(float(offset_s + segment.start_s), _DECIMALS), start_s)
        last = min(round(float(offset_s + segment.end_s), _DECIMALS), end_s)
        if last <= first:
            continue
        prominent = None if segment.prominent is None else bool(segment.prominent)
        confidence, at = float(segment.confidence), len(segments)
        if first == start_s and segment.label in cut:
            at = cut.pop(segment.label)
            head = segments[at]
            confidence += (head.confidence - confidence) * (first - head.start_s) / (last - head.start_s)
            first, prominent = head.start_s, prominent and head.prominent
        segments[at : at + 1] = [Segment(first, last, segment.label, round(confidence, _DECIMALS), prominent)]
