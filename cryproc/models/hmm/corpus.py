"""Observations with a class for each frame, as training reads them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.timeline import runs

_MOST_FRAMES = 40_000
"""Baum-Welch reads a sample of each class, which bounds its time."""
_SEQUENCE_FRAMES = 40
"""Longer runs of a class are cut up, so that a bounded sample still draws on every part of the audio."""


@dataclass(frozen=True)
class Corpus:
    """`rows` (frames, features) and their `classes`, which are `UNANNOTATED` where a frame must not be trained on."""

    rows: Floats
    classes: NDArray[np.int16]

    def sequences(self, index: int, rng: np.random.Generator) -> tuple[Floats, list[int]]:
        """A random sample of one class's runs: their rows end to end, and their lengths."""
        spans = np.array(
            [
                (first, min(first + _SEQUENCE_FRAMES, stop))
                for start, stop in runs(self.classes == index).tolist()
                for first in range(start, stop, _SEQUENCE_FRAMES)
            ]
        )
        spans = spans[rng.permutation(len(spans))]
        spans = spans[np.cumsum(spans[:, 1] - spans[:, 0]) <= _MOST_FRAMES]
        return np.concatenate([self.rows[start:stop] for start, stop in spans]), np.diff(spans).ravel().tolist()

    def stretches(self, count: int, length: int, rng: np.random.Generator) -> "Corpus":
        """`count` random stretches of `length` frames, end to end; the whole corpus if that is no longer."""
        if len(self.rows) <= count * length:
            return self
        starts = rng.integers(len(self.rows) - length + 1, size=count)
        chosen = (starts[:, None] + np.arange(length)).ravel()
        return Corpus(self.rows[chosen], self.classes[chosen])
