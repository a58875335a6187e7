"""The stretches of audio that training sees: the user's examples, set in babble where they lack a background.

Babble stands in for ordinary speech. It is made in the mel bands from the example itself: the same sounds,
recoloured and never held for long, with pauses between them.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cryproc.features import mel
from cryproc.features.prolongations import BANDS
from cryproc.models.base import Example
from cryproc.models.windows import Doubles

_LEAST_BACKGROUND_FRAMES = 200
_LEAST_BACKGROUND_SHARE = 0.1
_BABBLE_SCENES = 40
_BABBLE_FRAMES = 130
_PIECE_FRAMES = (3, 12)
_PAUSE_FRAMES = (6, 60)
_PAUSE_SHARE = 0.2
_RECOLOURED_SHARE = 0.7
_COLOURS_DB = mel.cosines([1, 2, 3], BANDS).T * np.array([[12], [5], [3]])
_FLICKER_DB = 1.5


class Scene(NamedTuple):
    """Frames with their class indices."""

    log_mel: NDArray[np.floating]
    classes: NDArray[np.int16]
    speaker: str


def scenes(examples: Sequence[Example], rng: np.random.Generator) -> Iterator[Scene]:
    """Each example as it is, or several times over with babble on either side."""
    classes = np.concatenate([example.classes for example in examples])
    scarce = np.sum(classes == 0) < max(_LEAST_BACKGROUND_FRAMES, _LEAST_BACKGROUND_SHARE * np.sum(classes > 0))
    for example in examples:
        log_mel = example.frames["log_mel"]
        if not (scarce or _is_bare(example)):
            yield Scene(log_mel, example.classes, example.infant)
            continue
        for _ in range(math.ceil(_BABBLE_SCENES / len(examples))):
            before, after = np.split(_babble(log_mel, 2 * _BABBLE_FRAMES, rng), 2)
            yield Scene(np.vstack([before, log_mel, after]), np.pad(example.classes, _BABBLE_FRAMES), example.infant)


def _is_bare(example: Example) -> bool:
    """Whether an example is one held sound and nothing else, which would be taken for its own noise floor."""
    level_db = example.frames["log_mel"].max(axis=1)
    return bool(np.mean(example.classes > 0) > 0.9 and np.ptp(np.percentile(level_db, [15, 85])) < 10)


def _babble(log_mel: NDArray[np.floating], frames: int, rng: np.random.Generator) -> Doubles:
    loudest_db, slope_db = float(log_mel.max()), _COLOURS_DB[0] - _COLOURS_DB[0, 0]
    pieces = [np.full((_PAUSE_FRAMES[0] * 2, BANDS), -np.inf)]
    while sum(map(len, pieces)) < frames:
        if rng.random() < _PAUSE_SHARE:
            pieces.append(np.full((rng.integers(*_PAUSE_FRAMES), BANDS), -np.inf))
            continue
        piece = log_mel[rng.integers(len(log_mel)) :][: rng.integers(*_PIECE_FRAMES)]
        if rng.random() < _RECOLOURED_SHARE:
            piece = piece - piece.mean(axis=0) + slope_db + rng.normal(size=len(_COLOURS_DB)) @ _COLOURS_DB
        pieces.append(piece - piece.max() + loudest_db + rng.uniform(-15, 10))
    floor_db = loudest_db - rng.uniform(25, 55) + rng.uniform(-0.5, 0.6) * slope_db
    return np.maximum(np.vstack(pieces)[:frames], floor_db + rng.normal(0, _FLICKER_DB, (frames, BANDS)))
