"""Monitor alarms, sirens and musical instruments: pitched like a cry, but steadier and more repetitive."""

import numpy as np

from cryproc.features.base import Floats
from cryproc.synth.voice import CONTROL_HZ, Tract, fade, log_uniform, points, series, voice, wander


def _resonator(rng: np.random.Generator) -> Tract:
    """A loudspeaker, horn or instrument body: anything from a near sine to a buzz."""
    peaks = int(rng.integers(1, 5))
    return Tract(rng.uniform(300, 3800, peaks), np.exp(rng.uniform(4.5, 8, peaks)), rng.uniform(-16, 3))


def alarm(rng: np.random.Generator, *, duration_s: float, rate_hz: int) -> Floats:
    """A pattern of beeps, chimes or chirps, repeated exactly."""
    tract, f0_hz = _resonator(rng), log_uniform(rng, 250, 1100) if rng.random() < 0.65 else rng.uniform(1000, 3500)
    beep_s = log_uniform(rng, 0.05, 1.2)
    count = points(beep_s)
    time_s = np.arange(count) / CONTROL_HZ
    gain = fade(count, log_uniform(rng, 0.003, 0.04), log_uniform(rng, 0.003, 0.06))
    if rng.random() < 0.35:
        gain *= np.exp(-rng.uniform(1, 5) * time_s / beep_s)
    if rng.random() < 0.15:
        gain *= 1 + rng.uniform(0.3, 1) * np.sin(2 * np.pi * log_uniform(rng, 5, 60) * time_s)
    sweep = rng.uniform(-0.8, 0.8) * time_s / beep_s if rng.random() < 0.25 else np.zeros(count)
    melodic, chord = rng.random() < 0.4, rng.uniform(1.1, 2.9) if rng.random() < 0.25 else None
    gap = np.zeros(round(log_uniform(rng, 0.01, 0.3) * rate_hz), np.float32)
    pattern = []
    for _ in range(rng.integers(1, 6 if beep_s < 0.4 else 3)):
        contour = np.minimum(f0_hz * 2 ** (sweep + melodic * rng.integers(-5, 8) / 12), 3800)
        beep = voice(rng, contour, gain, tract, rate_hz=rate_hz)
        if chord:
            beep += voice(rng, contour * chord, gain * 0.6, tract, rate_hz=rate_hz)
        pattern += [beep, gap]
    sound, pause_s = np.concatenate(pattern), log_uniform(rng, 0.05, 1.8)
    return series(lambda: (sound, pause_s), duration_s=duration_s, rate_hz=rate_hz)


def siren(rng: np.random.Generator, *, duration_s: float, rate_hz: int) -> Floats:
    """A wail, yelp, whoop or two-tone horn, passing by."""
    count = points(duration_s)
    low_hz, span = log_uniform(rng, 280, 1000), rng.uniform(0.25, 1.4)
    cycle = (np.arange(count) / CONTROL_HZ / log_uniform(rng, 0.12, 12) + rng.random()) % 1
    turn = rng.uniform(0.15, 0.85)
    shape = [
        (1 - np.cos(2 * np.pi * cycle)) / 2,
        np.interp(cycle, [0, turn, 1], [0, 1, 0]) ** rng.uniform(0.5, 1),
        np.where(cycle < turn, 1 - np.exp(-4 * cycle / turn), np.exp(-3 * (cycle - turn) / (1 - turn))),
        cycle if rng.random() < 0.6 else 1 - cycle,
        0.4 * (cycle < 0.5),
    ][rng.integers(5)]
    f0_hz = low_hz * 2 ** (span * shape + rng.uniform(0, 0.03) * wander(rng, count, 0.5))
    gain = np.exp(rng.uniform(0, 0.6) * wander(rng, count, 0.6) + rng.uniform(0, 0.35) * wander(rng, count, 12))
    gain *= fade(count, 0.05, 0.1)
    if rng.random() < 0.15:
        gain *= cycle < turn
    tract, breath, jitter = _resonator(rng), rng.uniform(0, 0.3) * rng.random(), rng.uniform(0, 0.004)
    samples = voice(rng, f0_hz, gain, tract, rate_hz=rate_hz, breath=breath, jitter=jitter)
    if rng.random() < 0.25:
        samples += voice(rng, f0_hz * rng.choice([1.01, 1.2, 1.25]), 0.7 * gain, tract, rate_hz=rate_hz)
    return samples


def _part(rng: np.random.Generator, key_hz: float, beat_s: float, *, duration_s: float, rate_hz: int) -> Floats:
    tract, struck = _resonator(rng), rng.random() < 0.45
    vibrato, vibrato_hz = (not struck) * rng.uniform(0, 0.035), rng.uniform(4.5, 7)
    attack_s, scoop = 0.004 if struck else log_uniform(rng, 0.015, 0.15), (not struck) * rng.random() ** 3 * 0.15
    breath, jitter = 0.15 * rng.random() ** 2, 0.005 * rng.random()

    def note() -> tuple[Floats, float]:
        held_s, ring_s = beat_s * rng.choice([1, 1, 2, 2, 4]), 0.3 * struck
        count = points(held_s + ring_s)
        time_s = np.arange(count) / CONTROL_HZ
        octaves = rng.choice([0, 2, 4, 5, 7, 9, 11, 12]) / 12 - scoop * np.exp(-time_s / 0.06)
        octaves += vibrato * np.sin(2 * np.pi * vibrato_hz * time_s)
        gain = fade(count, attack_s, 0.05) * np.exp(-3 * time_s if struck else 0.2 * wander(rng, count, 4))
        sound = voice(rng, key_hz * 2**octaves, gain, tract, rate_hz=rate_hz, breath=breath, jitter=jitter)
        return sound, beat_s * (rng.random() < 0.2) - ring_s

    return series(note, duration_s=duration_s, rate_hz=rate_hz)


def music(rng: np.random.Generator, *, duration_s: float, rate_hz: int) -> Floats:
    """One to three struck, bowed or blown instruments in one key."""
    key_hz, beat_s = log_uniform(rng, 200, 620), log_uniform(rng, 0.14, 0.55)
    samples = _part(rng, key_hz, beat_s, duration_s=duration_s, rate_hz=rate_hz)
    for _ in range(rng.integers(3)):
        lower = _part(rng, key_hz / rng.choice([1, 2]), beat_s, duration_s=duration_s, rate_hz=rate_hz)
        samples += rng.uniform(0.2, 0.9) * lower
    return samples
