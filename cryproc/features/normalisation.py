"""Per-file normalisation (Naithani et al., section 3.1), from statistics that add up over a recording's chunks."""

from collections.abc import Mapping

import numpy as np

from cryproc.features.base import Floats, Sums


def summarise(variables: Mapping[str, Floats]) -> Sums:
    """The count, sum and sum of squares of one chunk's MFCCs."""
    mfcc = variables["mfcc"].astype(np.float64)
    return {"count": np.array([len(mfcc)], np.float64), "sum": mfcc.sum(axis=0), "squares": (mfcc**2).sum(axis=0)}
