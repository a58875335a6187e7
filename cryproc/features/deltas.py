"""Time derivatives of features (Naithani et al., section 2.1)."""

import numpy as np

from cryproc.features.base import Floats


def deltas(tracks: Floats, *, reach: int) -> Floats:
    """The least-squares slope, per frame, over `reach` frames on either side. Time is the last axis.

    The first and last frames are repeated beyond the ends.

    >>> deltas(np.array([0, 2, 4, 6, 8], np.float32), reach=1).tolist()
    [1.0, 2.0, 2.0, 2.0, 1.0]
    """
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    weights = steps / (steps @ steps)
    padded = np.pad(np.atleast_2d(tracks), [(0, 0), (reach, reach)], mode="edge")
    return np.stack([np.correlate(track, weights) for track in padded]).reshape(tracks.shape)
