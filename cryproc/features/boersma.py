"""Autocorrelation pitch (Boersma, 1993): candidates for each frame, then the best path through them.

The costs and thresholds default to Praat's. Unlike YIN's frame-by-frame choice, the path avoids octave errors by
charging for every jump.

>>> tone = np.sin(2 * np.pi * 1500 / 16000 * np.arange(3200, dtype=np.float32))
>>> found = find_candidates(tone.reshape(10, 320), rate_hz=16000, min_hz=150, max_hz=2000)
>>> f0_hz = best_path(found.f0_hz, found.strength, found.peak / found.peak.max(), hop_s=0.02, max_hz=2000)
>>> round(float(f0_hz.mean()))
1500
"""

import math
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
import scipy.fft
from numpy.typing import NDArray

from cryproc.features.base import Floats

VOICING_THRESHOLD = 0.45
SILENCE_THRESHOLD = 0.03
OCTAVE_COST = 0.01
_OCTAVE_JUMP_COST = 0.35
_VOICING_CHANGE_COST = 0.14
_COST_HOP_S = 0.01
"""The step between frames for which the two costs of change are stated."""
_RAISING_JUMP_COST = 0.05
_LEAST_RAISED_STRENGTH = 0.75
"""In a rough or noisy frame, one strong harmonic is too easily taken for the pitch."""
_MULTIPLE_TOLERANCE = 0.03
_BARRED = 1000
"""A penalty that no path can afford."""
_WEAKEST_PEAK = 0.2
_BAND_SLACK = 1.005
"""A pitch on the edge of the band is kept although its estimate may fall just outside."""
_BLOCK_SAMPLES = 1 << 16
"""Frames are transformed in blocks that stay in the processor's cache."""

_TAPS = 32
_PHASES = 32
_PROBE = 4
"""A peak is placed by a parabola through three interpolated values, this many phases apart."""
PEAK_REACH = _TAPS // 2 + 1
"""How many values `refine_peak` reads on either side of a peak."""


def _sinc_table() -> Floats:
    distance = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.arange(_PHASES)[:, None] / _PHASES
    weights = np.sinc(distance) * np.i0(8 * np.sqrt(1 - (2 * distance / _TAPS) ** 2))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_SINC = _sinc_table()


class Candidates(NamedTuple):
    """The likeliest pitches of each frame, best first. Unused places hold 0."""

    f0_hz: Floats
    """Shape (frames, count)."""
    strength: Floats
    """The normalised autocorrelation at each candidate's period, 0 to 1; shape (frames, count)."""
    peak: Floats
    """The largest magnitude in each tapered frame, shape (frames,)."""
    power: Floats
    """The power spectrum of each tapered frame after division by its `peak`, from 0 Hz to half the rate."""


def find_candidates(frames: Floats, *, rate_hz: int, min_hz: float, max_hz: float, count: int = 8) -> Candidates:
    """Pitch candidates of each row of `frames`, shape (frames, window); a row's result depends on that row alone.

    The window should hold three periods of `min_hz`; periods over half the window are never offered.
    """
    total, window = frames.shape
    plan = _plan(window, rate_hz, min_hz)
    f0_hz, strength = np.zeros((2, total, count), np.float32)
    found = Candidates(f0_hz, strength, np.empty(total, np.float32), np.empty((total, plan.size // 2 + 1), np.float32))
    band = float(rate_hz), min_hz / _BAND_SLACK, max_hz * _BAND_SLACK
    step = max(_BLOCK_SAMPLES // plan.size, 1)
    for first in range(0, total, step):
        rows = slice(first, first + step)
        spectra = _transform(frames[rows], plan, found.peak[rows], found.power[rows])
        _pick_peaks(scipy.fft.irfft(spectra), plan.correction, *band, f0_hz[rows], strength[rows])
    return found


def mean_power(frames: Floats, *, rate_hz: int, min_hz: float) -> Floats:
    """The mean of `power * peak ** 2` that `find_candidates` would give for a few frames, without seeking pitch."""
    plan = _plan(frames.shape[1], rate_hz, min_hz)
    peak, power = np.empty(len(frames), np.float32), np.empty((len(frames), plan.size // 2 + 1), np.float32)
    _transform(frames, plan, peak, power)
    return (peak * peak / len(frames)) @ power


def best_path(
    f0_hz: Floats,
    strength: Floats,
    loudness: Floats,
    *,
    hop_s: float,
    max_hz: float,
    voicing_threshold: float = VOICING_THRESHOLD,
    silence_threshold: float = SILENCE_THRESHOLD,
    octave_cost: float = OCTAVE_COST,
) -> Floats:
    """F0 in Hz along the best path through the candidates, shape (frames,); 0 where unvoiced.

    `loudness` is each frame's `peak` over that of the loud frames around it. Frames under about `silence_threshold`
    are unvoiced however periodic they are. `octave_cost` favours the higher of two equally strong candidates.
    """
    unvoiced = voicing_threshold + np.maximum(2 - loudness * ((1 + voicing_threshold) / silence_threshold), 0)
    costs = _OCTAVE_JUMP_COST * _COST_HOP_S / hop_s, _VOICING_CHANGE_COST * _COST_HOP_S / hop_s
    octaves = np.log2(np.maximum(f0_hz, 1) / np.float32(max_hz), dtype=np.float32)
    merit = np.asarray(strength + octave_cost * octaves, np.float32)
    path = np.zeros(len(f0_hz), np.float32)
    _viterbi(np.require(f0_hz, np.float32, ("C", "W")), octaves, merit, unvoiced.astype(np.float32), *costs, path)
    return path


def raise_subharmonics(path_hz: Floats, f0_hz: Floats, strength: Floats, *, hop_s: float, above_hz: float) -> Floats:
    """Correct the stretches of a path that run at a half, a third or a smaller fraction of a pitch over `above_hz`.

    A periodic sound repeats as well after several periods as after one, so `best_path` stays low through a leap
    to a high register rather than pay for two jumps. This second search is among whole multiples of the path alone,
    where jumps can be cheap without the path straying. Voicing stays as it was.
    """
    allowed = np.zeros(f0_hz.shape, np.bool_)
    if not _mark_multiples(path_hz, f0_hz, strength, float(above_hz), allowed):
        return path_hz
    octaves = np.log2(np.maximum(f0_hz, 1))
    merit = np.where(allowed, strength + OCTAVE_COST * octaves, -_BARRED)
    unvoiced = np.where(path_hz > 0, np.float32(-_BARRED), np.float32(_BARRED))
    raised = np.zeros_like(path_hz)
    _viterbi(f0_hz, octaves, merit, unvoiced, _RAISING_JUMP_COST * _COST_HOP_S / hop_s, 0.0, raised)
    return raised


class _Plan(NamedTuple):
    """The length of the transform, the Hann window, and the factors that undo its effect on the autocorrelation."""

    size: int
    taper: Floats
    correction: Floats


@cache
def _plan(window: int, rate_hz: int, min_hz: float) -> _Plan:
    lags = min(math.ceil(rate_hz / min_hz), window // 2) + PEAK_REACH + 1
    size = 2 * scipy.fft.next_fast_len(-(-(window + lags) // 2), real=True)
    taper = np.hanning(window + 2)[1:-1]
    own = np.fft.irfft(np.abs(np.fft.rfft(taper, size)) ** 2)[:lags]
    return _Plan(size, taper.astype(np.float32), (1 / np.maximum(own / own[0], 0.01)).astype(np.float32))


def _transform(frames: Floats, plan: _Plan, peak: Floats, power: Floats) -> NDArray[np.complex64]:
    """Fill `peak` and `power`, and return the power again in the form that the inverse transform takes."""
    padded = np.zeros((len(frames), plan.size), np.float32)
    _apply_taper(np.array(frames, np.float32, order="C"), plan.taper, padded, peak)
    spectra = scipy.fft.rfft(padded)
    _square(spectra.view(np.float32), power)
    return spectra


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _apply_taper(block: Floats, taper: Floats, out: Floats, peak: Floats) -> None:
    """Remove each row's mean, taper it, and scale it to a peak of 1 so that no power overflows."""
    window = len(taper)
    for row in range(len(block)):
        # Measuring from the first sample makes a constant frame exactly zero.
        first, total = block[row, 0], np.float32(0)
        for j in range(window):
            total += block[row, j] - first
        mean, largest = first + total / np.float32(window), np.float32(0)
        for j in range(window):
            out[row, j] = (block[row, j] - mean) * taper[j]
        for j in range(window):
            size = abs(out[row, j])
            largest = size if size > largest else largest
        peak[row] = largest
        gain = np.float32(1) / largest if largest > 1e-37 else np.float32(0)
        for j in range(window):
            out[row, j] *= gain


@numba.njit(cache=True, fastmath=True, nogil=True)
def _square(spectra: Floats, power: Floats) -> None:
    """Replace each pair of real and imaginary parts by its squared magnitude, and keep a copy in `power`."""
    for row in range(len(power)):
        for j in range(power.shape[1]):
            power[row, j] = (
                spectra[row, 2 * j] * spectra[row, 2 * j] + spectra[row, 2 * j + 1] * spectra[row, 2 * j + 1]
            )
        for j in range(power.shape[1]):
            spectra[row, 2 * j] = power[row, j]
            spectra[row, 2 * j + 1] = 0


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def vertex(before: float, at: float, after: float) -> tuple[float, float]:
    """The offset, at most one step, and the height of the top of a parabola through three evenly spaced values."""
    slope, bend = 0.5 * (after - before), 2 * at - before - after
    shift = slope / bend if bend > abs(slope) else (1.0 if slope > 0 else -1.0 if slope < 0 else 0.0)
    return shift, at + shift * (slope - 0.5 * bend * shift)


@numba.njit(cache=True, fastmath=True, nogil=True)
def _interpolate(curve: Floats, phase: int) -> float:
    """The band-limited value of `curve` at index `phase / _PHASES`."""
    first, row, total = np.uint64(phase // _PHASES - (_TAPS // 2 - 1)), np.uint64(phase % _PHASES), np.float32(0)
    for tap in range(_TAPS):
        total += curve[first + np.uint64(tap)] * _SINC[row, tap]
    return total  # type: ignore[return-value]


@numba.njit(cache=True, fastmath=True, nogil=True)
def refine_peak(curve: Floats, index: int) -> tuple[float, float]:
    """The position and height between samples of the local maximum at `index`, by sinc interpolation.

    A parabola alone underrates the narrow peaks of a high voice, and then a multiple of the period wins.
    """
    shift, _ = vertex(curve[index - 1], curve[index], curve[index + 1])
    phase = int((index + shift) * _PHASES + 0.5)
    before, after = _interpolate(curve, phase - _PROBE), _interpolate(curve, phase + _PROBE)
    shift, height = vertex(before, _interpolate(curve, phase), after)
    return (phase + shift * _PROBE) / _PHASES, height


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _pick_peaks(
    correlation: Floats,
    correction: Floats,
    rate_hz: float,
    min_hz: float,
    max_hz: float,
    f0_hz: Floats,
    strength: Floats,
) -> None:
    lags, count = len(correction), f0_hz.shape[1]
    curve, merits = np.empty(PEAK_REACH + lags, np.float32), np.empty(count, np.float32)
    for row in range(len(correlation)):
        if correlation[row, 0] <= 0:
            continue
        gain, kept = np.float32(1) / correlation[row, 0], 0
        for lag in range(lags):
            curve[PEAK_REACH + lag] = correlation[row, lag] * correction[lag] * gain
        for lag in range(1, PEAK_REACH + 1):
            curve[PEAK_REACH - lag] = curve[PEAK_REACH + lag]
        for index in range(PEAK_REACH + max(int(rate_hz / max_hz), 2), lags):
            at = curve[index]
            if not (at > _WEAKEST_PEAK and at > curve[index - 1] and at >= curve[index + 1]):
                continue
            position, height = refine_peak(curve, index)
            pitch_hz = rate_hz / (position - PEAK_REACH)
            if not min_hz <= pitch_hz <= max_hz:
                continue
            if height > 1:  # An artefact of the correction, where the level changes within the frame.
                height = 1 / height
            merit = height + OCTAVE_COST * math.log2(pitch_hz)
            place = kept
            while place > 0 and merits[place - 1] < merit:
                if place < count:
                    merits[place] = merits[place - 1]
                    f0_hz[row, place] = f0_hz[row, place - 1]
                    strength[row, place] = strength[row, place - 1]
                place -= 1
            if place < count:
                merits[place], f0_hz[row, place], strength[row, place] = merit, pitch_hz, height
                kept = min(kept + 1, count)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _mark_multiples(
    path_hz: Floats, f0_hz: Floats, strength: Floats, above_hz: float, allowed: NDArray[np.bool_]
) -> bool:
    """Allow the path's own candidates and their high multiples; return whether any of those outdoes the path."""
    outdone = False
    for frame in range(len(path_hz)):
        own, rival = 0.0, -1.0
        for place in range(f0_hz.shape[1] if path_hz[frame] > 0 else 0):
            ratio = f0_hz[frame, place] / path_hz[frame]
            whole = int(ratio + 0.5)
            if f0_hz[frame, place] == path_hz[frame]:
                allowed[frame, place], own = True, strength[frame, place]
            elif (
                f0_hz[frame, place] > above_hz
                and strength[frame, place] > _LEAST_RAISED_STRENGTH
                and whole > 1
                and abs(ratio / whole - 1) < _MULTIPLE_TOLERANCE
            ):
                allowed[frame, place] = True
                rival = max(rival, strength[frame, place] + OCTAVE_COST * math.log2(ratio))
        outdone |= rival > own
    return outdone


@numba.njit(cache=True, fastmath=True, nogil=True)
def _viterbi(
    f0_hz: Floats, octaves: Floats, merit: Floats, unvoiced: Floats, jump: float, change: float, path: Floats
) -> None:
    """Fill `path` with the chosen F0. State 0 is unvoiced and state `k` is the candidate in place `k - 1`."""
    frames, count = merit.shape
    came_from = np.empty((frames, count + 1), np.int16)
    earlier, later = np.empty(count + 1), np.empty(count + 1)
    earlier[0], used_earlier = 0.0, 0
    for frame in range(frames):
        used = 0
        while used < count and f0_hz[frame, used] > 0:
            used += 1
        for state in range(used + 1):
            best, source = earlier[0] - (change if state and frame else 0.0), 0
            for before in range(used_earlier):
                cost = jump * abs(octaves[frame, state - 1] - octaves[frame - 1, before]) if state else change
                if earlier[before + 1] - cost > best:
                    best, source = earlier[before + 1] - cost, before + 1
            later[state] = best + (merit[frame, state - 1] if state else unvoiced[frame])
            came_from[frame, state] = source
        earlier, later, used_earlier = later, earlier, used
    state = 0
    for other in range(1, used_earlier + 1):
        if earlier[other] > earlier[state]:
            state = other
    for frame in range(frames - 1, -1, -1):
        path[frame] = f0_hz[frame, state - 1] if state else 0
        state = came_from[frame, state]
