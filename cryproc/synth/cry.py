"""Infant cries: expirations with a known F0 contour, and the inspirations between them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cryproc.features.base import Floats
from cryproc.synth.voice import CONTROL_HZ, Curve, Tract, add, arch, fade, log_uniform, points, voice, wander
from cryproc.timeline import Interval

_BRIDGED_S = 0.15
"""A pause up to this long lies inside `cry`, as it mostly does in the public cry labels."""


@dataclass(frozen=True)
class Infant:
    """What stays the same from one cry to the next. `hoarseness` and `tremor` run from 0 to 1."""

    f0_hz: float = 450.0
    formants_hz: tuple[float, ...] = (1150.0, 2000.0, 3300.0, 5200.0)
    expiration_s: float = 1.0
    hoarseness: float = 0.2
    tremor: float = 0.7

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """A random newborn."""
        formants_hz = np.array(cls.formants_hz) * rng.uniform(0.82, 1.18, 4)
        return cls(
            rng.uniform(370, 540), tuple(formants_hz), rng.uniform(0.55, 1.4), rng.random() ** 2, rng.uniform(0.4, 1)
        )


@dataclass(frozen=True)
class Expiration:
    """One cry unit. `f0_hz` is its contour, at `voice.CONTROL_HZ` points a second."""

    samples: Floats
    f0_hz: Curve


def expiration(rng: np.random.Generator, infant: Infant, *, duration_s: float, rate_hz: int) -> Expiration:
    """A mostly rising-falling cry with tremor, which turns rough at its loudest if the infant is hoarse."""
    count = points(duration_s)
    effort = arch(count, rng.uniform(0.1, 0.65)) ** rng.uniform(0.35, 0.9)
    octaves = (
        rng.normal(0, 0.06)
        + rng.uniform(0.12, 0.45) * (effort - 0.75)
        + infant.tremor * rng.uniform(0.03, 0.06) * wander(rng, count, 5)
        + infant.tremor * rng.uniform(0.01, 0.03) * wander(rng, count, 22)
    )
    f0_hz = infant.f0_hz * 2**octaves
    gain = fade(count, rng.uniform(0.01, 0.04), rng.uniform(0.02, 0.06)) * (0.4 + 0.6 * effort)
    gain *= np.exp(infant.tremor * (0.28 * wander(rng, count, 9) + 0.14 * wander(rng, count, 45)))
    formants_hz = np.array(infant.formants_hz) * np.exp(0.07 * np.stack([wander(rng, count, 4) for _ in range(4)], 1))
    formants_hz[:, 0] *= 0.85 + 0.2 * effort
    tract = Tract(formants_hz, rng.uniform(250, 700, 4), rng.uniform(-6, 0))
    rough = infant.hoarseness * np.clip(wander(rng, count, 3) + effort - 0.6, 0, 1)
    samples = voice(
        rng,
        f0_hz,
        gain,
        tract,
        rate_hz=rate_hz,
        breath=infant.tremor * rng.uniform(0.03, 0.15) + 0.55 * rough,
        jitter=0.005 * infant.tremor + 0.015 * infant.hoarseness,
        subharmonic=rng.random() * rough,
    )
    return Expiration(samples, f0_hz)


def inspiration(rng: np.random.Generator, infant: Infant, *, duration_s: float, rate_hz: int) -> Floats:
    """A gasp, 6 to 20 dB under an expiration: anything from turbulence to a high, unsteady whoop."""
    count = points(duration_s)
    glide = rng.uniform(-0.3, 0.5) * arch(count, rng.uniform(0.2, 0.8)) + 0.07 * wander(rng, count, 25)
    f0_hz = infant.f0_hz * log_uniform(rng, 1.0, 2.6) * 2**glide
    gain = fade(count, 0.02, 0.025) * np.exp(0.3 * wander(rng, count, 25)) * log_uniform(rng, 0.1, 0.5)
    tract = Tract(np.array(infant.formants_hz) * rng.uniform(0.85, 1.3, 4), rng.uniform(200, 600, 4), -2)
    return voice(rng, f0_hz, gain, tract, rate_hz=rate_hz, breath=rng.uniform(0.15, 0.85), jitter=0.03)


def bout(rng: np.random.Generator, infant: Infant, *, duration_s: float, rate_hz: int) -> tuple[Floats, list[Interval]]:
    """Crying for `duration_s`, and its `cry`, `exp_cry` and `insp_cry` intervals in order of their start."""
    samples = np.zeros(round(duration_s * rate_hz), np.float32)
    phases: list[Interval] = []
    gasping = rng.uniform(0.5, 1)

    def place(sound: Floats, start_s: float, label: str) -> float:
        add(samples, sound, round(start_s * rate_hz))
        phases.append(Interval(start_s, min(start_s + len(sound) / rate_hz, duration_s), label))
        return phases[-1].end_s

    time_s = 0.0
    while (left_s := duration_s - time_s) >= 0.25:
        length_s = min(max(infant.expiration_s * rng.lognormal(0, 0.4), 0.25), left_s - 1 / CONTROL_HZ)
        unit = expiration(rng, infant, duration_s=length_s, rate_hz=rate_hz)
        time_s = place(unit.samples * log_uniform(rng, 0.7, 1.3), time_s, "exp_cry")
        if rng.random() < gasping and duration_s - time_s > 0.4:
            gasp = inspiration(rng, infant, duration_s=rng.uniform(0.08, 0.22), rate_hz=rate_hz)
            time_s = place(gasp, time_s + rng.uniform(0.03, 0.13), "insp_cry") + rng.uniform(0.18, 0.4)
        else:
            time_s += rng.uniform(0.25, 0.7)

    cries: list[Interval] = []
    for phase in phases:
        start_s = cries.pop().start_s if cries and phase.start_s - cries[-1].end_s <= _BRIDGED_S else phase.start_s
        cries.append(Interval(start_s, phase.end_s, "cry"))
    return samples, sorted(cries + phases)
