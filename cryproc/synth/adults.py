"""Wordless adult speech and song."""

import numpy as np

from cryproc.features.base import Floats
from cryproc.synth.voice import CONTROL_HZ, Curve, Tract, fade, log_uniform, points, series, voice, wander

_VOWELS_HZ = np.array(
    [
        [270, 2290, 3010, 3700],
        [400, 1990, 2550, 3600],
        [530, 1840, 2480, 3500],
        [730, 1090, 2440, 3400],
        [570, 840, 2410, 3400],
        [300, 870, 2240, 3300],
        [500, 1500, 2500, 3500],
    ],
    np.float64,
)
_BANDWIDTHS_HZ = np.array([110.0, 140.0, 200.0, 260.0])


def _glide(targets: Curve, count: int, *, transition_s: float) -> Curve:
    """Hold each of `targets` for an equal share of `count` points, moving smoothly from one to the next."""
    width = points(transition_s)
    held = targets[np.arange(count) * len(targets) // count]
    return np.convolve(np.pad(held, (width // 2, (width - 1) // 2), "edge"), np.full(width, 1 / width), "valid")


def _vowels(rng: np.random.Generator, syllables: int, count: int, size: float, tilt_db_per_octave: float) -> Tract:
    targets = _VOWELS_HZ[rng.integers(len(_VOWELS_HZ), size=syllables)] * size
    formants_hz = np.stack([_glide(formant, count, transition_s=0.09) for formant in targets.T], axis=1)
    return Tract(formants_hz, _BANDWIDTHS_HZ * size, tilt_db_per_octave)


def speech(rng: np.random.Generator, *, duration_s: float, rate_hz: int) -> Floats:
    """One talker's phrases: vowels at a syllable rate, hiss between them, and falling intonation."""
    f0_hz = log_uniform(rng, 95, 250)
    size, pace_hz = 1 + 0.2 * (f0_hz - 95) / 155, rng.uniform(3.5, 6)

    def phrase() -> tuple[Floats, float]:
        syllables = int(rng.integers(2, 10))
        count = points(syllables / pace_hz)
        beat = np.linspace(0, syllables, count) + 0.15 * wander(rng, count, pace_hz)
        opening = np.abs(np.sin(np.pi * beat))
        hiss = np.clip(1 - 2.5 * opening, 0, 1) * (wander(rng, count, pace_hz) > 0)
        gain = (opening**1.3 + 0.12 * hiss) * np.exp(0.35 * wander(rng, count, pace_hz)) * fade(count, 0.02, 0.05)
        contour = f0_hz * 2 ** (np.linspace(0.15, -0.2, count) + 0.14 * wander(rng, count, 4))
        tract = _vowels(rng, syllables, count, size, -7)
        sound = voice(rng, contour, gain, tract, rate_hz=rate_hz, breath=0.04 + 0.9 * hiss, jitter=0.008)
        return sound, rng.uniform(0.1, 0.6)

    return series(phrase, duration_s=duration_s, rate_hz=rate_hz)


def song(rng: np.random.Generator, *, duration_s: float, rate_hz: int) -> Floats:
    """A sung tune with vibrato, often in an infant's range of pitch."""
    key_hz, note_s = log_uniform(rng, 170, 520), log_uniform(rng, 0.25, 1.0)
    vibrato, vibrato_hz, size = rng.uniform(0, 0.05), rng.uniform(4.5, 6.8), rng.uniform(1.05, 1.35)

    def line() -> tuple[Floats, float]:
        notes = int(rng.integers(2, 7))
        count = points(notes * note_s)
        semitones = rng.choice([-5.0, -3.0, 0.0, 2.0, 4.0, 5.0, 7.0], notes)
        octaves = _glide(semitones / 12, count, transition_s=rng.uniform(0.04, 0.15)) + 0.008 * wander(rng, count, 6)
        octaves += vibrato * np.sin(2 * np.pi * vibrato_hz * np.arange(count) / CONTROL_HZ)
        gain = np.abs(np.sin(np.linspace(0, np.pi * notes, count))) ** rng.uniform(0.05, 0.5) * fade(count, 0.05, 0.1)
        tract = _vowels(rng, notes, count, size, rng.uniform(-9, -1))
        sound = voice(rng, key_hz * 2**octaves, gain, tract, rate_hz=rate_hz, breath=0.05, jitter=0.004)
        return sound, rng.uniform(0.15, 0.6)

    return series(line, duration_s=duration_s, rate_hz=rate_hz)
