"""Finding machines: an infant never makes the same sound twice, and an alarm, a jingle or a toy always does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from cryproc.features import mel
from cryproc.features.base import Floats
from cryproc.models.lstm import spectra
from cryproc.models.lstm.network import BANDS

MACHINE_LIKENESS = 0.6
_IDENTICAL = 0.75
"""Different cries of one infant, however stereotyped, do not correlate this well."""
_LEAST_REPEATS = 6
_POOLED = 2
"""Frames averaged into one column; a match is sought at every column."""
_PATCH = 48
"""Columns compared at once (1.2 s), of which every other one is used."""
_SLOW_COLUMNS = 13
_QUERY_STRIDE = 8
_DEPTH_DB = 25.0
_MOST_QUERIES = 2000
_QUERIES_AT_ONCE = 128
_FINE = mel.cosines(np.arange(5, 37), BANDS).astype(np.float32)
"""The ripples of a spectrum that harmonics make, without its overall shape."""


@dataclass(frozen=True)
class Recurrence:
    """`likenesses` holds, for each frame of each stretch, its correlation with the sounds that recur identically.

    It is 0 for frames that were not compared. `copies` is how often the average distinct sound was heard.
    """

    likenesses: list[Floats]
    copies: float


def recurrence(powers: Sequence[Floats], suspects: Sequence[NDArray[np.bool_]]) -> Recurrence:
    """Compare the `suspects` frames of stretches of mel power with each other."""
    masks = [suspect[::_POOLED] for suspect in suspects]
    *cuts, total = np.cumsum([mask.sum() for mask in masks]).tolist()
    vectors = np.empty((total, _FINE.shape[1] * _PATCH // 2), np.float32)
    for power, mask, part in zip(powers, masks, np.split(vectors, cuts), strict=True):
        part[:] = _patches(power, mask)
    likeness, copies = _likeness(vectors)
    likenesses = []
    for power, mask, values in zip(powers, masks, np.split(likeness, cuts), strict=True):
        columns = np.zeros(len(mask), np.float32)
        columns[mask] = values
        likenesses.append(np.repeat(columns, _POOLED)[: len(power)])
    return Recurrence(likenesses, copies)


def _patches(power: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """A unit vector for the fine structure around each chosen column."""
    columns = np.add.reduceat(power, np.arange(0, len(power), _POOLED))
    floor = maximum_filter1d(columns.max(axis=1), _PATCH + 1) * np.float32(10 ** (-_DEPTH_DB / 10))
    fine = spectra.to_db(columns + floor[:, None]) @ _FINE
    # An infant's cries share their pitch and melody; only a machine also repeats every quick change.
    fine -= uniform_filter1d(fine, _SLOW_COLUMNS, axis=0)
    padded = np.pad(fine, ((_PATCH // 2, _PATCH // 2 - 1), (0, 0)))
    patches = sliding_window_view(padded, _PATCH, axis=0)[:, :, ::2][chosen].reshape(-1, fine.shape[1] * _PATCH // 2)
    return patches / (np.linalg.norm(patches, axis=1, keepdims=True) + np.float32(1e-3))


def _likeness(vectors: Floats) -> tuple[np.ndarray, float]:
    everywhere, nothing = np.arange(len(vectors)), np.zeros(len(vectors))
    if len(vectors) <= 2 * _LEAST_REPEATS * _PATCH:
        return nothing, 1.0
    queries = everywhere[:: max(_QUERY_STRIDE, len(vectors) // _MOST_QUERIES)]
    matches = _matches(vectors[queries], vectors)
    matches[np.abs(np.arange(matches.shape[1]) - queries[:, None] // _PATCH) <= 1] = 0
    repeats = (matches > _IDENTICAL).sum(axis=1)
    copies = float(1 / np.mean(1 / (1 + repeats)))
    # Where recordings overlap or were copied, cries recur too, so a machine must recur far more than they do.
    certain = np.interp(everywhere, queries, repeats >= max(_LEAST_REPEATS, 4 * copies)) > 0.5
    if certain.sum() < 3 * _PATCH:
        return nothing, copies
    # A weaker match with a known machine is that machine, half hidden by something else.
    third_best = np.partition(_matches(vectors[queries], vectors[certain]), -3, axis=1)[:, -3]
    return np.interp(everywhere, queries, third_best), copies


def _matches(queries: Floats, vectors: Floats) -> Floats:
    """The correlation of each query with its best match in each run of `_PATCH` vectors, shape (queries, runs)."""
    whole = vectors[: len(vectors) // _PATCH * _PATCH].T
    batches = np.split(queries, range(_QUERIES_AT_ONCE, len(queries), _QUERIES_AT_ONCE))
    return np.concatenate([(batch @ whole).reshape(len(batch), -1, _PATCH).max(axis=2) for batch in batches])
