"""The likelihood of every short window of a sequence under one HMM, which both window-based papers need."""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


def window_log_likelihoods(log_emissions: Doubles, start: Doubles, transitions: Doubles) -> Doubles:
    """The forward algorithm on all windows at once. `log_emissions` has shape (windows, steps, states).

    hmmlearn's `score` gives the same values, at one Python call for each window.
    """
    total = np.zeros(len(log_emissions))
    expected = start
    for step in log_emissions.swapaxes(0, 1):
        peak = step.max(axis=1, keepdims=True)
        joint = expected * np.exp(step - peak) + np.finfo(float).tiny
        mass = joint.sum(axis=1, keepdims=True)
        total += (np.log(mass) + peak)[:, 0]
        expected = joint / mass @ transitions
    return total


def centred_windows(values: NDArray[np.floating | np.bool_], length: int) -> Doubles:
    """The window around each frame of (frames, columns), shape (frames, length, columns). The ends are repeated."""
    padded = np.pad(np.asarray(values, np.float64), ((length // 2, (length - 1) // 2), (0, 0)), mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, length, axis=0).swapaxes(1, 2)
