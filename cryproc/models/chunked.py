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
        segments, expirations, known = _Joiner(), _Joiner(), False
        for chunk in self.chunks:
            first, start, stop, last = self._window(chunk)
            scores: Scores = {name: track.astype(np.float32) for name, track in read(first, last).items()}
            found, units = self.model.decode_with_expirations(scores, self.hop_s, self.settings)
            bounds = first * self.hop_s, start * self.hop_s, min(stop * self.hop_s, duration_s)
            segments.add(found, *bounds)
            expirations.add(units or [], *bounds)
            known = units is not None
        return Findings(segments.joined, expirations.joined if known else None)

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


class _Joiner:
    """Gathers the segments of successive chunks, and joins those that a chunk's start had cut."""

    def __init__(self) -> None:
        self.joined: list[Segment] = []
        self._unfinished: dict[str, int] = {}
        """The place of each label's segment that reaches the end of the last chunk."""

    def add(self, found: Iterable[Segment], offset_s: float, start_s: float, end_s: float) -> None:
        """Add the parts of `found`, which is timed from `offset_s`, that lie between `start_s` and `end_s`."""
        start_s, end_s = _rounded(start_s), _rounded(end_s)
        cut = {label: at for label, at in self._unfinished.items() if self.joined[at].end_s == start_s}
        self._unfinished = {}
        for own_start_s, own_end_s, label, confidence, prominent in sorted(found):
            first, last = max(_rounded(offset_s + own_start_s), start_s), min(_rounded(offset_s + own_end_s), end_s)
            if last <= first:
                continue
            prominent, at = None if prominent is None else bool(prominent), len(self.joined)
            if first == start_s and label in cut:
                at = cut.pop(label)
                head = self.joined[at]
                confidence += (head.confidence - confidence) * (first - head.start_s) / (last - head.start_s)
                first, prominent = head.start_s, prominent and head.prominent
            self.joined[at : at + 1] = [Segment(first, last, label, _rounded(confidence), prominent)]
            if last == end_s:
                self._unfinished[label] = at


def _rounded(value: float) -> float:
    """To four decimals, in a third of the time that `round(value, 4)` takes."""
    return round(float(value) * 10_000) / 10_000
