"""Per-file normalisation (Naithani et al., section 3.1), from statistics that add up over a recording's chunks.

Digital silence is left out of every statistic.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats, Sums

_SILENT_DB = -130.0
_LEVEL_STEP_DB = 3.0
_LEVEL_PREFIX = "level_"
_FLOOR_SHARE = 0.25
"""The quietest frames, as a share of the recording, that make up its noise floor."""
_LEAST_DEVIATION = 1e-3


def silent(energy_db: Floats) -> NDArray[np.bool_]:
    """Which frames are digital silence."""
    return energy_db < _SILENT_DB


def summarise(variables: Mapping[str, Floats]) -> Sums:
    """The statistics of one chunk.

    `count` is its number of frames; `mfcc`, `f0_hz` and `aperiodicity` hold that feature's sums, then its sums of
    squares; and each `level_<n>` that occurs holds the count and MFCC sums of the frames in one 3 dB band of energy.
    """
    sound = ~silent(variables["energy_db"])
    columns = {name: np.atleast_2d(variables[name].T)[:, sound] for name in ("mfcc", "f0_hz", "aperiodicity")}
    sums = {"count": np.array([sound.sum()], np.float64)}
    for name, values in columns.items():
        sums[name] = np.concatenate(
            [np.einsum("ij->i", values, dtype=float), np.einsum("ij,ij->i", values, values, dtype=float)]
        )
    levels = ((variables["energy_db"][sound] - _SILENT_DB) / _LEVEL_STEP_DB).astype(np.intp)
    bands = np.column_stack([np.bincount(levels), *(np.bincount(levels, values) for values in columns["mfcc"])])
    return sums | {f"{_LEVEL_PREFIX}{level}": bands[level] for level in np.flatnonzero(bands[:, 0])}


def mean_and_deviation(sums: Sums, name: str) -> tuple[Floats, Floats]:
    """A feature's mean and standard deviation over the recording, one value for each of its columns."""
    mean, squares = np.split(np.asarray(sums[name]) / max(sums["count"][0], 1), 2)
    deviation = np.sqrt(np.maximum(squares - mean**2, _LEAST_DEVIATION**2))
    return mean.astype(np.float32), deviation.astype(np.float32)


def noise_floor(sums: Sums) -> Floats:
    """The mean MFCCs of the quietest quarter of the recording, or zeros if it is all digital silence.

    Unlike the mean of the whole recording, this hardly depends on how much crying there is.
    """
    levels = sorted(int(name.removeprefix(_LEVEL_PREFIX)) for name in sums if name.startswith(_LEVEL_PREFIX))
    if not levels:
        return np.zeros(len(sums["mfcc"]) // 2, np.float32)
    bands = np.array([sums[f"{_LEVEL_PREFIX}{level}"] for level in levels])
    counts = bands[:, 0]
    wanted = _FLOOR_SHARE * counts.sum()
    taken = np.clip(wanted - (np.cumsum(counts) - counts), 0, counts)
    return ((taken / counts) @ bands[:, 1:] / wanted).astype(np.float32)
