"""Animal calls in and above an infant's range of pitch."""

import numpy as np

from cryproc.features.base import Floats
from cryproc.synth.voice import CONTROL_HZ, Tract, arch, fade, log_uniform, points, series, voice, wander


def cat(rng: np.random.Generator, *, duration_s: float, rate_hz: int) -> Floats:
    """Meows: higher and smoother than a cry, swelling as the mouth opens and closes, with no gasp between them."""
    pitch_hz = float(np.clip(rng.lognormal(np.log(700), 0.24), 380, 1500))
    size, tilt = rng.uniform(0.8, 1.35), rng.uniform(-10, 3)
    breath, jitter = log_uniform(rng, 0.01, 0.3), log_uniform(rng, 0.001, 0.015)

    def meow() -> tuple[Floats, float]:
        count = points(log_uniform(rng, 0.25, 1.4))
        along = np.linspace(0, 1, count)
        mouth = arch(count, rng.uniform(0.2, 0.6)) ** rng.uniform(0.6, 1.5)
        octaves = rng.uniform(0, 0.45) * (arch(count, rng.uniform(0.1, 0.7)) ** rng.uniform(0.4, 1) - 0.7)
        octaves += rng.normal(-0.05, 0.15) * (along - 0.5) + rng.uniform(0, 0.05) * wander(rng, count, 4)
        octaves += rng.uniform(0, 0.022) * wander(rng, count, 20)
        formants_hz = size * np.stack(
            [650 + rng.uniform(300, 1000) * mouth, rng.uniform(2000, 2900) - 1100 * along**2, 3700 - 500 * along], 1
        )
        gain = fade(count, rng.uniform(0.02, 0.12), rng.uniform(0.04, 0.25)) * (rng.uniform(0.05, 0.6) + mouth)
        gain *= np.exp(rng.uniform(0.03, 0.3) * wander(rng, count, 14) + rng.uniform(0, 0.15) * wander(rng, count, 50))
        if rng.random() < 0.15:
            trill = np.sin(2 * np.pi * rng.uniform(18, 35) * np.arange(count) / CONTROL_HZ)
            gain *= 1 + 0.8 * trill * (along < rng.uniform(0.2, 1))
        formants_hz *= np.exp(rng.uniform(0, 0.1) * np.stack([wander(rng, count, 7) for _ in range(3)], 1))
        tract = Tract(formants_hz, rng.uniform(200, 800, 3), tilt)
        sound = voice(rng, pitch_hz * 2**octaves, gain, tract, rate_hz=rate_hz, breath=breath, jitter=jitter)
        return sound, log_uniform(rng, 0.3, 1.8)

    return series(meow, duration_s=duration_s, rate_hz=rate_hz)


def bird(rng: np.random.Generator, *, duration_s: float, rate_hz: int) -> Floats:
    """Whistles and chirps, which also stand for squeaking doors, shoes and toys."""
    pitch_hz, call_s, tract = (
        log_uniform(rng, 900, 3200),
        log_uniform(rng, 0.05, 0.7),
        Tract(np.array([1500.0]), np.array([2000.0]), -15),
    )

    def chirp() -> tuple[Floats, float]:
        count = points(call_s * rng.uniform(0.6, 1.5))
        f0_hz = pitch_hz * 2 ** (rng.uniform(0.05, 0.3) * wander(rng, count, log_uniform(rng, 3, 30)))
        return voice(rng, f0_hz, fade(count, 0.01, 0.02), tract, rate_hz=rate_hz), log_uniform(rng, 0.04, 1)

    return series(chirp, duration_s=duration_s, rate_hz=rate_hz)
