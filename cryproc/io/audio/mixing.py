"""Channels to mono, so that a dead or inverted channel does not erase the sound of a good one.

Time is cut into cells on a fixed grid from the start of the recording. Each cell gets its own channel weights and fades
in from those of the cell before, so any span can be mixed alone after one cell of lead-in. Channels that agree are
simply averaged.

The kernels are plain loops over arrays that they are given: numba takes seconds to compile NumPy's conveniences.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

CELLS_PER_S = 4
CLIPPED, ENERGY, SOUNDING, DEAD, INVERTED = range(5)
"""The columns of the counts that `mix` returns."""

_FADES_PER_CELL = 25
_PROBES_PER_CELL = 571
"""Channels are compared by the steps between this many samples, which leaves out offsets, hum and rumble."""
_FULL_WEIGHT = 1e-2
"""A channel with less than this share of the loudest one's power is faded out."""
_DEAD = 1e-4
_FLIP_CORRELATION = -0.15
_INVERTED_CORRELATION = -0.7
_CLIPPED = 0.99


def mix(
    samples: NDArray[np.float32], cell_frames: int, weights: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Mono samples, shape (frames,), and counts, shape (cells, 5), of (frames, channels) that start on the grid.

    `weights` holds those of the cell before, or zeros if there is none, and is updated for the next call.
    """
    frames, channels = samples.shape
    flat = samples.reshape(-1)
    mono = flat if channels == 1 else np.empty(frames, np.float32)
    counts = np.zeros((-(-frames // cell_frames), 5))
    if channels > 1:
        _mix_cells(flat, cell_frames, weights, np.empty_like(weights), np.empty(channels), mono, counts)
    _count(flat, channels, mono, cell_frames, counts)
    return mono, counts


@njit(cache=True, nogil=True)
def _covariance(cell: NDArray[np.float32], channels: int, step: int, one: int, other: int) -> float:
    """The sum of the products of two channels' changes over `step` frames."""
    total, stride = 0.0, step * channels
    for i in range(stride, len(cell), stride):
        total += np.float64(cell[i + one] - cell[i - stride + one]) * (cell[i + other] - cell[i - stride + other])
    return total


@njit(cache=True, nogil=True)
def _weigh(
    cell: NDArray[np.float32],
    step: int,
    power: NDArray[np.float64],
    weights: NDArray[np.float32],
    counts: NDArray[np.float64],
) -> None:
    channels, loudest = len(weights), 0
    for channel in range(channels):
        power[channel], weights[channel] = _covariance(cell, channels, step, channel, channel), 1 / channels
        if power[channel] > power[loudest]:
            loudest = channel
    if power[loudest] == 0:
        return
    counts[SOUNDING] = 1
    polarity = total = 0.0
    for channel in range(channels):
        share = power[channel] / power[loudest]
        weights[channel] = share / _FULL_WEIGHT if share < _FULL_WEIGHT else 1.0
        total += weights[channel]
        if share < _DEAD:
            counts[DEAD] = 1
        elif channel != loudest:
            together = _covariance(cell, channels, step, channel, loudest)
            correlation = together / math.sqrt(power[channel] * power[loudest])
            if correlation < _FLIP_CORRELATION:
                weights[channel] *= -1
            if correlation < _INVERTED_CORRELATION:
                counts[INVERTED] = 1
        # The first channel in full use sets the polarity: which one is loudest changes by chance.
        if polarity == 0 and share >= _FULL_WEIGHT:
            polarity = weights[channel]
    for channel in range(channels):
        weights[channel] *= polarity / total


@njit(cache=True, nogil=True, fastmath=True)
def _blend(flat: NDArray[np.float32], weights: NDArray[np.float32], mono: NDArray[np.float32]) -> None:
    channels = len(weights)
    if channels == 2:  # A stride known when compiling lets the loop be vectorised.
        left, right = weights[0], weights[1]
        for i in range(len(mono)):
            mono[i] = left * flat[2 * i] + right * flat[2 * i + 1]
        return
    for i in range(len(mono)):
        total = np.float32(0)
        for channel in range(channels):
            total += weights[channel] * flat[i * channels + channel]
        mono[i] = total


@njit(cache=True, nogil=True)
def _mix_cells(
    flat: NDArray[np.float32],
    cell_frames: int,
    weights: NDArray[np.float32],
    new: NDArray[np.float32],
    power: NDArray[np.float64],
    mono: NDArray[np.float32],
    counts: NDArray[np.float64],
) -> None:
    """Fill `mono`, and the `counts` of the channels' faults. `new` and `power` are room for one value a channel."""
    channels, fade = len(weights), cell_frames // _FADES_PER_CELL
    for number in range(len(counts)):
        start, stop = number * cell_frames, (number + 1) * cell_frames
        cell, mixed = flat[start * channels : stop * channels], mono[start:stop]
        _weigh(cell, cell_frames // _PROBES_PER_CELL or 1, power, new, counts[number])
        _blend(cell, new, mixed)
        follows = False
        for channel in range(channels):
            follows |= weights[channel] != 0
        for channel in range(channels):
            change, weights[channel] = (weights[channel] - new[channel]) / fade, new[channel]
            if follows and change != 0:
                for i in range(len(mixed[:fade])):
                    mixed[i] += change * (fade - i) * cell[i * channels + channel]


@njit(cache=True, nogil=True, fastmath=True)
def _count(
    flat: NDArray[np.float32], channels: int, mono: NDArray[np.float32], cell_frames: int, counts: NDArray[np.float64]
) -> None:
    for number in range(len(counts)):
        start, stop = number * cell_frames, (number + 1) * cell_frames
        cell, mixed = flat[start * channels : stop * channels], mono[start:stop]
        clipped = energy = np.float32(0)
        for i in range(len(cell)):
            clipped += np.float32(1) if abs(cell[i]) >= np.float32(_CLIPPED) else np.float32(0)
        for i in range(len(mixed)):
            energy += mixed[i] * mixed[i]
        counts[number, CLIPPED], counts[number, ENERGY] = clipped, energy
