"""Statistics and shape of a unit's F0 contour."""

import math
from itertools import pairwise

import numpy as np

from cryproc.features.base import Floats
from cryproc.measures.definitions import EDGE_FRAMES, HIGH_REGISTER_HZ

FEWEST_VOICED_FRAMES = 3
_FEWEST_MELODY_FRAMES = 10
_SHIFT_SEMITONES = 4
"""A larger step between successive voiced frames is a change of register, not melody."""
_SHIFT_RATIO = 2 ** (_SHIFT_SEMITONES / 12)
_SHORTEST_SHIFT_FRAMES = 5
_FAR_RATIO = 1.5
_SMOOTHING = np.full(5, 1 / 5)
_FIVE_FRAMES = np.arange(5)
_SHAPES = {
    (): "flat",
    (1,): "rising",
    (-1,): "falling",
    (1, -1): "rising-falling",
    (-1, 1): "falling-rising",
}


def median(values: Floats) -> float:
    """The median, or NaN of nothing; several times quicker than NumPy's on short arrays."""
    if not len(values):
        return math.nan
    ordered = np.sort(values)
    return (float(ordered[len(values) // 2]) + float(ordered[(len(values) - 1) // 2])) / 2


def describe_contour(voiced_hz: Floats, *, melody_semitones: float) -> dict[str, float | str]:
    """The F0 measures of one unit, from its successive voiced frames: `FEWEST_VOICED_FRAMES` or more.

    >>> arc = 400 + 150 * np.sin(np.linspace(0, np.pi, 80, dtype=np.float32))
    >>> [describe_contour(arc, melody_semitones=2)[name] for name in ("melody", "melody_arcs")]
    ['rising-falling', 1.0]
    """
    median_hz = median(voiced_hz)
    voiced_hz = _without_octave_errors(voiced_hz, median_hz)
    count = len(voiced_hz)
    mean_hz = float(voiced_hz.sum(dtype=np.float64)) / count
    deviation = voiced_hz - mean_hz
    if count >= len(_FIVE_FRAMES):
        steady = np.sort(voiced_hz[np.arange(count - 4)[:, None] + _FIVE_FRAMES])[:, 2]
    else:
        steady = np.array([median(voiced_hz)])
    lowest, highest = min(float(steady.min()), mean_hz, median_hz), max(float(steady.max()), mean_hz, median_hz)
    measures: dict[str, float | str] = {
        "f0_mean_hz": mean_hz,
        "f0_median_hz": median_hz,
        "f0_min_hz": lowest,
        "f0_max_hz": highest,
        "f0_range_hz": highest - lowest,
        "f0_sd_hz": math.sqrt(float(deviation @ deviation) / (count - 1)),
        "f0_onset_hz": median(voiced_hz[:EDGE_FRAMES]),
        "f0_offset_hz": median(voiced_hz[-EDGE_FRAMES:]),
    }
    if count >= _FEWEST_MELODY_FRAMES:
        moves = _moves(steady, melody_semitones)
        measures["melody"] = _SHAPES.get(moves, "complex")
        measures["melody_arcs"] = float(moves[1:].count(-1))
    return measures


def _without_octave_errors(voiced_hz: Floats, median_hz: float) -> Floats:
    """Leave out each piece between jumps that lies far from the median and is a blip or period doubling.

    Lasting leaps upward stay, as does the ordinary voice in a unit that is mostly in the high register.
    """
    ratios = voiced_hz[1:] / voiced_hz[:-1]
    jumps = (np.flatnonzero((ratios > _SHIFT_RATIO) | (ratios < 1 / _SHIFT_RATIO)) + 1).tolist()
    if not jumps:
        return voiced_hz
    values, kept = voiced_hz.tolist(), []
    for start, stop in pairwise([0, *jumps, len(values)]):
        piece = values[start:stop]
        low, high = max(piece) < median_hz / _FAR_RATIO, min(piece) > median_hz * _FAR_RATIO
        blip = (low or high) and len(piece) < _SHORTEST_SHIFT_FRAMES
        if not (blip or (low and median_hz < HIGH_REGISTER_HZ)):
            kept += piece
    return np.array(kept, np.float32) if len(kept) >= FEWEST_VOICED_FRAMES else voiced_hz


def _moves(f0_hz: Floats, least_semitones: float) -> tuple[int, ...]:
    """The alternating rises (1) and falls (-1) of a contour."""
    steps = 12 * np.log2(f0_hz[1:] / f0_hz[:-1])
    steps[np.abs(steps) > _SHIFT_SEMITONES] = 0
    moves: list[int] = []
    direction, lowest, highest = 0, 0.0, 0.0
    for value in np.convolve(steps, _SMOOTHING).cumsum().tolist():
        if value > highest:
            highest = value
        elif value < lowest:
            lowest = value
        if direction <= 0 and value - lowest >= least_semitones:
            direction, highest = 1, value
            moves.append(direction)
        elif direction >= 0 and highest - value >= least_semitones:
            direction, lowest = -1, value
            moves.append(direction)
    return tuple(moves)
