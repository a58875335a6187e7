"""Finding machines: an infant never makes the same sound twice, and an alarm, a jingle or a toy always does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cryproc.features import mel
from cryproc.features.base import Floats
from cryproc.models.lstm import spectra
from cryproc.models.lstm.network import BANDS

MACHINE_LIKENESS = 0.7
"""Different cries of one infant hardly ever correlate this well."""
_LEAST_REPEATS = 6
_POOLED = 2
"""Frames averaged into one column; a match is sought at every column."""
_PATCH = 32
"""Columns compared at once (0.8 s), of which every other one is used."""
_QUERY_STRIDE = 8
_DEPTH_DB = 25.0
_MOST_QUERIES = 3000
_QUERIES_AT_ONCE = 128
_FINE = mel.cosines(np.arange(5, 37), BANDS).astype(np.float32)
"""The ripples of a spectrum that harmonics make, without its overall shape."""


@dataclass(frozen=True)
class Recurrence:
    """`likenesses` holds, for each frame of each stretch, the correlation that several other places reach with it.

    It is 0 for frames that were not compared. `copies` is how often the average distinct sound was heard.
    """

    likenesses: list[Floats]
    copies: float


def _patches(power: Floats) -> Floats:
    """A view, shape (columns, ripples, _PATCH // 2), of the fine structure around each column."""
    columns = np.add.reduceat(power, np.arange(0, len(power), _POOLED))
    nearby_peak = sliding_window_view(np.pad(columns.max(axis=1), _PATCH // 2, "edge"), _PATCH + 1).max(axis=1)
    fine = spectra.to_db(columns + (nearby_peak * np.float32(10 ** (-_DEPTH_DB / 10)))[:, None]) @ _FINE
    padded = np.pad(fine, ((_PATCH // 2, _PATCH // 2 - 1), (0, 0)), "edge")
    return sliding_window_view(padded, _PATCH, axis=0)[:, :, ::2]


def recurrence(powers: Sequence[Floats], suspects: Sequence[NDArray[np.bool_]]) -> Recurrence:
    """Compare the `suspects` frames of stretches of mel power with each other."""
    masks = [suspect[::_POOLED] for suspect in suspects]
    vectors = np.concatenate([_patches(power)[mask] for power, mask in zip(powers, masks, strict=True)])
    # Two cries at one pitch share their mean spectrum; only a machine also repeats every change in it.
    vectors -= vectors.mean(axis=2, keepdims=True)
    vectors = vectors.reshape(len(vectors), _FINE.shape[1] * _PATCH // 2)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-6

    best, copies = np.zeros(len(vectors), np.float32), 1.0
    if len(vectors) > 2 * _LEAST_REPEATS * _PATCH:
        queries = np.arange(0, len(vectors), max(_QUERY_STRIDE, len(vectors) // _MOST_QUERIES))
        batches = np.split(queries, range(_QUERIES_AT_ONCE, len(queries), _QUERIES_AT_ONCE))
        matches = np.concatenate([_matches(vectors, batch) for batch in batches])
        copies = float(1 / np.mean(1 / (1 + (matches > MACHINE_LIKENESS).sum(axis=1))))
        # Where recordings overlap or were copied, cries recur too, so a machine must recur far more than they do.
        repeats = min(max(_LEAST_REPEATS, round(4 * copies)), matches.shape[1])
        best[:] = np.interp(np.arange(len(vectors)), queries, np.partition(matches, -repeats, axis=1)[:, -repeats])

    likenesses = []
    cuts = np.cumsum([mask.sum() for mask in masks])[:-1]
    for power, mask, values in zip(powers, masks, np.split(best, cuts), strict=True):
        columns = np.zeros(len(mask), np.float32)
        columns[mask] = values
        likenesses.append(np.repeat(columns, _POOLED)[: len(power)])
    return Recurrence(likenesses, copies)


def _matches(vectors: Floats, queries: NDArray[np.intp]) -> Floats:
    """The correlation of each query with its best match in every other patch-long place, shape (queries, places)."""
    places = len(vectors) // _PATCH
    similar = (vectors[queries] @ vectors[: places * _PATCH].T).reshape(len(queries), places, _PATCH).max(axis=2)
    similar[np.abs(np.arange(places) - queries[:, None] // _PATCH) <= 1] = 0
    # A match on the border of two places must count once.
    padded = np.pad(similar, ((0, 0), (1, 1)))
    similar[(similar < padded[:, :-2]) | (similar <= padded[:, 2:])] = 0
    return similar
