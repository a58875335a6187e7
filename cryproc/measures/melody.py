"""Statistics and shape of a unit's F0 contour."""

import math

import numba
import numpy as np

from cryproc.features.base import Floats
from cryproc.measures.definitions import EDGE_FRAMES, HIGH_REGISTER_HZ

FEWEST_VOICED_FRAMES = 3
_FEWEST_MELODY_FRAMES = 10
_SHIFT_RATIO = 2 ** (4 / 12)
"""A larger step between successive voiced frames is a change of register, not melody."""
_SHORTEST_SHIFT_FRAMES = 5
_FAR_RATIO = 1.5
_MELODY_SMOOTHING_FRAMES = 5
_SHAPES = {(0, 0): "flat", (1, 1): "rising", (1, -1): "falling", (2, -1): "rising-falling", (2, 1): "falling-rising"}
"""Melodies by their number of rises and falls and the direction of the last."""


def median(values: Floats) -> float:
    """The median, or NaN of nothing; several times quicker than NumPy's on short arrays."""
    if not len(values):
        return math.nan
    ordered = values.copy()
    ordered.sort()
    return (ordered.item(len(values) // 2) + ordered.item((len(values) - 1) // 2)) / 2


def describe_contour(voiced_hz: Floats, *, melody_semitones: float) -> dict[str, float | str]:
    """The F0 measures of one unit, from its successive voiced frames: `FEWEST_VOICED_FRAMES` or more.

    >>> arc = 400 + 150 * np.sin(np.linspace(0, np.pi, 80, dtype=np.float32))
    >>> [describe_contour(arc, melody_semitones=2)[name] for name in ("melody", "melody_arcs")]
    ['rising-falling', 1.0]
    """
    median_hz = median(voiced_hz)
    kept = np.empty_like(voiced_hz)
    count = _drop_octave_errors(voiced_hz, median_hz, kept)
    kept = kept[:count] if count >= FEWEST_VOICED_FRAMES else voiced_hz
    steady = np.empty(max(len(kept) - 4, 0), np.float32)
    mean_hz, sd_hz, lowest, highest = _summarise(kept, steady)
    lowest, highest = min(lowest, median_hz), max(highest, median_hz)
    measures: dict[str, float | str] = {
        "f0_mean_hz": mean_hz,
        "f0_median_hz": median_hz,
        "f0_min_hz": lowest,
        "f0_max_hz": highest,
        "f0_range_hz": highest - lowest,
        "f0_sd_hz": sd_hz,
        "f0_onset_hz": median(kept[:EDGE_FRAMES]),
        "f0_offset_hz": median(kept[-EDGE_FRAMES:]),
    }
    if len(kept) >= _FEWEST_MELODY_FRAMES:
        moves, arcs, last = _count_moves(steady, float(melody_semitones))
        measures["melody"] = _SHAPES.get((moves, last), "complex")
        measures["melody_arcs"] = float(arcs)
    return measures


@numba.njit(cache=True, nogil=True)
def _is_shift(before_hz: float, after_hz: float) -> bool:
    return after_hz > before_hz * _SHIFT_RATIO or before_hz > after_hz * _SHIFT_RATIO


@numba.njit(cache=True, nogil=True)
def _drop_octave_errors(voiced_hz: Floats, median_hz: float, kept: Floats) -> int:
    """Copy to `kept` all but the pieces between jumps that lie far from the median and are blips or period doubling.

    Lasting leaps upward stay, as does the ordinary voice in a unit that is mostly in the high register.
    Returns the number of values kept.
    """
    count, length, low, high = 0, 0, True, True
    for frame in range(len(voiced_hz)):
        kept[count + length] = hz = voiced_hz[frame]
        length += 1
        low, high = low and hz < median_hz / _FAR_RATIO, high and hz > median_hz * _FAR_RATIO
        if frame + 1 == len(voiced_hz) or _is_shift(hz, voiced_hz[frame + 1]):
            blip = (low or high) and length < _SHORTEST_SHIFT_FRAMES
            if not (blip or (low and median_hz < HIGH_REGISTER_HZ)):
                count += length
            length, low, high = 0, True, True
    return count


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _summarise(f0_hz: Floats, steady: Floats) -> tuple[float, float, float, float]:
    """Mean and standard deviation; then the extremes of the running median of five, which fills `steady`."""
    total = squares = 0.0
    for frame in range(len(f0_hz)):
        total += f0_hz[frame]
    mean = lowest = highest = total / len(f0_hz)
    for frame in range(len(f0_hz)):
        squares += (f0_hz[frame] - mean) * (f0_hz[frame] - mean)
    for frame in range(len(steady)):
        a, b, c, d, e = f0_hz[frame], f0_hz[frame + 1], f0_hz[frame + 2], f0_hz[frame + 3], f0_hz[frame + 4]
        # The least and the greatest of four cannot be the median of five, which leaves a median of three.
        one, other = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
        steady[frame] = max(min(one, other), min(max(one, other), e))
        lowest, highest = min(lowest, steady[frame]), max(highest, steady[frame])
    return mean, math.sqrt(squares / (len(f0_hz) - 1)), lowest, highest


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _count_moves(f0_hz: Floats, least_semitones: float) -> tuple[int, int, int]:
    """The number of alternating rises and falls, the number of arcs, and the last direction: 1 up, -1 down or 0."""
    # Semitones from the start with shifts taken out, held at both ends for the running mean.
    span = _MELODY_SMOOTHING_FRAMES
    semitones = np.empty(len(f0_hz), np.float32)
    semitones[0] = 0
    for frame in range(1, len(f0_hz)):
        step = 12 * math.log2(f0_hz[frame] / f0_hz[frame - 1])
        # Windows that straddle a shift give values between the registers, so the steps beside it go too.
        for near in range(max(frame - 2, 1), min(frame + 3, len(f0_hz))):
            if _is_shift(f0_hz[near - 1], f0_hz[near]):
                step = 0.0
        semitones[frame] = semitones[frame - 1] + step
    moves = arcs = direction = 0
    value = lowest = highest = 0.0
    for frame in range(len(f0_hz) + span - 1):
        value += (semitones[min(frame, len(f0_hz) - 1)] - semitones[max(frame - span, 0)]) / span
        lowest, highest = min(lowest, value), max(highest, value)
        if direction <= 0 and value - lowest >= least_semitones:
            moves, direction, highest = moves + 1, 1, value
        elif direction >= 0 and highest - value >= least_semitones:
            moves, arcs, direction, lowest = moves + 1, arcs + direction, -1, value
    return moves, arcs, direction
