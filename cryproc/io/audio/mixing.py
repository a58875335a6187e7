"""Channels to mono, so that a dead or inverted channel does not erase the sound of a good one.

Time is cut into cells on a fixed grid from the start of the recording. Each cell gets its own channel weights and fades
in from those of the cell before, so any span can be mixed alone after one cell of lead-in. Channels that agree are
simply averaged.
"""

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


@njit(cache=True, nogil=True)
def _weigh(cell: NDArray[np.float32], step: int, counts: NDArray[np.float64]) -> NDArray[np.float32]:
    frames, channels = cell.shape
    power = np.zeros(channels)
    for channel in range(channels):
        total = 0.0
        for i in range(step, frames, step):
            total += np.float64(cell[i, channel] - cell[i - step, channel]) ** 2
        power[channel] = total
    loudest = power.argmax()
    weights = np.ones(channels, np.float32)
    if power[loudest] > 0:
        counts[SOUNDING] = 1
        polarity = 0.0
        for channel in range(channels):
            share = power[channel] / power[loudest]
            weights[channel] = min(share / _FULL_WEIGHT, 1.0)
            if share < _DEAD:
                counts[DEAD] = 1
            elif channel != loudest:
                total = 0.0
                for i in range(step, frames, step):
                    change = np.float64(cell[i, channel] - cell[i - step, channel])
                    total += change * (cell[i, loudest] - cell[i - step, loudest])
                correlation = total / np.sqrt(power[channel] * power[loudest])
                if correlation < _FLIP_CORRELATION:
                    weights[channel] *= -1
                if correlation < _INVERTED_CORRELATION:
                    counts[INVERTED] = 1
            # The first channel in full use sets the polarity: which one is loudest changes by chance.
            if polarity == 0 and share >= _FULL_WEIGHT:
                polarity = np.sign(weights[channel])
        weights *= np.float32(polarity)
    weights /= np.abs(weights).sum()
    return weights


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


@njit(cache=True, nogil=True, fastmath=True)
def _count(flat: NDArray[np.float32], mono: NDArray[np.float32], counts: NDArray[np.float64]) -> None:
    clipped = energy = np.float32(0)
    for i in range(len(flat)):
        clipped += np.float32(1) if abs(flat[i]) >= np.float32(_CLIPPED) else np.float32(0)
    for i in range(len(mono)):
        energy += mono[i] * mono[i]
    counts[CLIPPED], counts[ENERGY] = clipped, energy


@njit(cache=True, nogil=True)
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
    fade = cell_frames // _FADES_PER_CELL
    for number in range(len(counts)):
        start, stop = number * cell_frames, min((number + 1) * cell_frames, frames)
        if channels > 1:
            new = _weigh(samples[start:stop], max(cell_frames // _PROBES_PER_CELL, 1), counts[number])
            _blend(flat[start * channels : stop * channels], new, mono[start:stop])
            if weights.any():
                for channel in range(channels):
                    change = (weights[channel] - new[channel]) / fade
                    if change != 0:
                        for i in range(min(fade, stop - start)):
                            mono[start + i] += change * (fade - i) * samples[start + i, channel]
            weights[:] = new
        _count(flat[start * channels : stop * channels], mono[start:stop], counts[number])
    return mono, counts
