"""Signals whose measures are known exactly."""

import numpy as np
import scipy.signal

from cryproc.measures.definitions import CONTEXT_S, RATE_HZ
from cryproc.measures.units import measure_stretch
from cryproc.settings.measures import MeasureSettings

SETTINGS = MeasureSettings()


def contour(*knots_hz, duration_s=1.0):
    """F0 at each sample, along straight lines through evenly spaced knots."""
    return np.interp(np.linspace(0, 1, round(duration_s * RATE_HZ)), np.linspace(0, 1, len(knots_hz)), knots_hz)


def harmonics(f0_hz, amplitudes=(1, 0.7, 0.5, 0.3, 0.2)):
    """A sound of unit power that follows `f0_hz`."""
    phase = 2 * np.pi * np.cumsum(f0_hz) / RATE_HZ
    sound = sum(a * np.sin(k * phase) * (k * f0_hz < 6000) for k, a in enumerate(amplitudes, 1))
    return sound / sound.std()


def pulses(periods, amplitudes):
    """One short 1.2 kHz ring for each period, placed between samples exactly; `periods` are in samples."""
    times = np.cumsum(periods)
    distance = np.arange(int(times[-1]))[:, None] - times
    return (np.exp(-((distance / 4) ** 2)) * np.sin(2 * np.pi * 1200 / RATE_HZ * distance)) @ amplitudes


def vowel(formants_hz, f0_hz=430):
    sound = harmonics(f0_hz * contour(0.9, 1.1, 0.85), 1 / np.arange(1, 16))
    for hz in formants_hz:
        pole = np.exp((-np.pi * 200 + 2j * np.pi * hz) / 16000)
        sound = scipy.signal.lfilter([1], np.poly([pole, pole.conjugate()]), sound)
    return sound / sound.std()


def hiss(length, *, level_db=0.0, seed=0):
    return np.random.default_rng(seed).normal(size=length) * 10 ** (level_db / 20)


def in_context(sound, *, noise_db=-80.0):
    padded = np.pad(sound, round(CONTEXT_S * RATE_HZ))
    return padded + hiss(len(padded), level_db=noise_db, seed=1)


def measure(samples, segment, units, *, offset_s=0.0, settings=SETTINGS):
    return measure_stretch(np.float32(samples), offset_s=offset_s, segment=segment, units=units, settings=settings)


def measure_padded(samples, **options):
    """Measure what `in_context` returned as one unit."""
    span = (CONTEXT_S, len(samples) / RATE_HZ - CONTEXT_S)
    return measure(samples, span, [span], **options)


def unit_of(sound, *, noise_db=-80.0):
    return measure_padded(in_context(sound, noise_db=noise_db)).units[0]
