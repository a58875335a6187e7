"""Observations with a class for each frame, as training reads them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.timeline import runs

_SEQUENCE_FRAMES = 40
"""Longer runs of a class are cut up, so that a bounded sample still draws on every part of the audio."""


@dataclass(frozen=True)
class Corpus:
    """`rows` (frames, features) and their `classes`, which are `UNANNOTATED` where a frame must not be trained on."""

    rows: Floats
    classes: NDArray[np.int16]

    @classmethod
    def joined(cls, parts: Iterable["Corpus"]) -> "Corpus":
        """Several corpora, end to end."""
        parts = list(parts)
        return cls(np.concatenate([part.rows for part in parts]), np.concatenate([part.classes for part in parts]))

    def sequences(self, index: int, *, most_frames: int, rng: np.random.Generator) -> tuple[Floats, list[int]]:
        """A random sample of one class's runs: their rows end to end, and their lengths."""
        spans = np.array(
            [
                (first, min(first + _SEQUENCE_FRAMES, stop))
                for start, stop in runs(self.classes == index).tolist()
                for first in range(start, stop, _SEQUENCE_FRAMES)
            ]
        )
        spans = spans[rng.permutation(len(spans))]
        spans = spans[np.cumsum(spans[:, 1] - spans[:, 0]) <= most_frames]
        return np.concatenate([self.rows[start:stop] for start, stop in spans]), np.diff(spans).ravel().tolist()

    def stretches(self, count: int, length: int, rng: np.random.Generator) -> "Corpus":
        """`count` random stretches of `length` frames, end to end; the whole corpus if that is no longer."""
        if len(self.rows) <= count * length:
            return self
        starts = rng.integers(len(self.rows) - length + 1, size=count)
        chosen = (starts[:, None] + np.arange(length)).ravel()
        return Corpus(self.rows[chosen], self.classes[chosen])
