"""A stand-in for ordinary speech, for users whose examples hold nothing but the prolonged sounds.

It is made in the mel bands from the examples themselves: the same sounds, recoloured and never held for long, with
pauses between them.
"""

import numpy as np
from numpy.typing import NDArray

from cryproc.features import mel
from cryproc.features.prolongations import BANDS
from cryproc.models.windows import Doubles

_PIECE_FRAMES = (2, 9)
_PAUSE_FRAMES = (6, 40)
_PAUSE_SHARE = 0.15
_COLOURS = mel.cosines([1, 2, 3], BANDS).T * np.array([[12], [5], [3]])
_FLICKER_DB = 1.5


def babble(log_mel: NDArray[np.floating], frames: int, rng: np.random.Generator) -> Doubles:
    """`frames` frames, about as loud as `log_mel` at their loudest, that end in a pause or a sound by chance."""
    loudest = float(log_mel.max())
    floor = loudest - rng.uniform(30, 55) + rng.uniform(0, 0.6) * (_COLOURS[0] - _COLOURS[0, 0])
    pieces = [np.full((rng.integers(*_PAUSE_FRAMES), BANDS), -np.inf)]
    while sum(map(len, pieces)) < frames:
        if rng.random() < _PAUSE_SHARE:
            pieces.append(np.full((rng.integers(*_PAUSE_FRAMES), BANDS), -np.inf))
            continue
        piece = log_mel[rng.integers(len(log_mel)) :][: rng.integers(*_PIECE_FRAMES)]
        if rng.random() < 0.7:
            piece = piece - piece.mean(axis=0) + _COLOURS[0] + rng.normal(size=len(_COLOURS)) @ _COLOURS
        pieces.append(piece - piece.max() + loudest + rng.uniform(-15, 10))
    noise = floor + rng.normal(0, _FLICKER_DB, (frames, BANDS))
    return np.maximum(np.vstack(pieces)[:frames], noise)
