"""The source-filter model behind every synthetic voice, and the slow curves that steer it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cryproc.features.base import Floats

CONTROL_HZ = 400
"""Points a second in a control curve."""
_HIGHEST_HZ = 7500.0

Curve = NDArray[np.float64]


@dataclass(frozen=True)
class Tract:
    """A vocal tract or loudspeaker. `formants_hz` has shape (formants,), or (points, formants) if they move."""

    formants_hz: Curve
    bandwidths_hz: Curve
    tilt_db_per_octave: float = -3.0

    def response(self, hz: Curve) -> Curve:
        """The gain at frequencies of shape (points, any)."""
        formants = np.atleast_2d(self.formants_hz)[:, None, :]
        peaks = 1 / np.sqrt(1 + ((hz[..., None] - formants) / (self.bandwidths_hz / 2)) ** 2)
        return (peaks**1.5).sum(axis=-1) * (np.maximum(hz, 100) / 1000) ** (self.tilt_db_per_octave / 6)


def points(duration_s: float) -> int:
    """The length of a control curve."""
    return max(round(duration_s * CONTROL_HZ), 2)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A draw that is even on a logarithmic scale."""
    return float(low * (high / low) ** rng.random())


def wander(rng: np.random.Generator, count: int, pace_hz: float) -> Curve:
    """A smooth random curve of about unit spread that turns `pace_hz` times a second."""
    position = np.arange(count) * (pace_hz / CONTROL_HZ) + rng.random()
    knots = rng.normal(size=int(position[-1]) + 2)
    index = position.astype(np.intp)
    blend = (1 - np.cos(np.pi * (position - index))) / 2
    return knots[index] * (1 - blend) + knots[index + 1] * blend


def fade(count: int, attack_s: float, release_s: float) -> Curve:
    """A gain that rises from 0 to 1 and falls back."""
    time_s = np.arange(count) / CONTROL_HZ
    return np.minimum(time_s / attack_s, 1) * np.minimum(time_s[::-1] / release_s, 1)


def arch(count: int, peak: float) -> Curve:
    """Half a sine from 0 to 1 and back, with its top at the share `peak` of the way."""
    return np.sin(np.pi * np.interp(np.linspace(0, 1, count), [0, peak, 1], [0, 0.5, 1]))


def voice(
    rng: np.random.Generator,
    f0_hz: Curve,
    gain: Curve,
    tract: Tract,
    *,
    rate_hz: int,
    breath: ArrayLike = 0.0,
    jitter: float = 0.0,
    subharmonic: ArrayLike = 0.0,
) -> Floats:
    """Harmonics of `f0_hz` and turbulence, both shaped by `tract`, with a root mean square of about `gain`.

    `breath` is the share of turbulence in the amplitude, `jitter` the relative spread of F0 between control points,
    and `subharmonic` the depth of period doubling. All but `jitter` may be control curves.
    """
    count = len(f0_hz)
    position = np.arange(round(count * rate_hz / CONTROL_HZ)) * (CONTROL_HZ / rate_hz)

    def sampled(curve: ArrayLike) -> Curve:
        return np.interp(position, np.arange(count), np.broadcast_to(np.asarray(curve, np.float64), count))

    top_hz = min(0.49 * rate_hz, _HIGHEST_HZ)
    partials_hz = f0_hz[:, None] * np.arange(1, max(int(top_hz / f0_hz.min()), 1) + 1)
    amplitudes = tract.response(partials_hz) * np.clip((top_hz - partials_hz) / 100, 0, 1)
    amplitudes /= np.sqrt((amplitudes**2).sum(axis=1, keepdims=True) / 2) + 1e-9
    cycles = np.cumsum(sampled(f0_hz * (1 + jitter * rng.normal(size=count)))) / rate_hz
    phase = (2 * np.pi * (cycles % 2)).astype(np.float32)
    tone = np.zeros(len(position))
    for number, amplitude in enumerate(amplitudes.T, 1):
        tone += sampled(amplitude) * np.sin(number * phase + np.float32(rng.uniform(0, 2 * np.pi)))
    tone *= 1 + sampled(subharmonic) * np.sin(phase / 2)

    resting = Tract(np.atleast_2d(tract.formants_hz).mean(axis=0), 2 * tract.bandwidths_hz, tract.tilt_db_per_octave)
    turbulence = noise(rng, len(position), lambda hz: resting.response(hz[None])[0], rate_hz=rate_hz)
    share = sampled(breath)
    return (sampled(gain) * ((1 - share) * tone + share * turbulence)).astype(np.float32)


def noise(rng: np.random.Generator, length: int, response: Callable[[Curve], Curve], *, rate_hz: int) -> Floats:
    """`length` samples of unit-power Gaussian noise, whose amplitude spectrum is `response` of the frequency in Hz."""
    size = 1 << max(length - 1, 255).bit_length()
    grid_hz = np.linspace(0, rate_hz / 2, 257)
    shape = np.interp(np.fft.rfftfreq(size, 1 / rate_hz), grid_hz, response(grid_hz)).astype(np.float32)
    samples = np.fft.irfft(rng.standard_normal(2 * len(shape), np.float32).view(np.complex64) * shape)
    return (samples / samples.std())[:length]


def add(mix: Floats, sound: Floats, start: int) -> None:
    """Add as much of `sound` as fits into `mix`, from sample `start` on."""
    mix[start : start + len(sound)] += sound[: max(len(mix) - start, 0)]


def series(call: Callable[[], tuple[Floats, float]], *, duration_s: float, rate_hz: int) -> Floats:
    """Fill a duration with sounds. `call` returns the next one and the seconds from its end to the one after."""
    mix = np.zeros(round(duration_s * rate_hz), np.float32)
    start = 0
    while start < len(mix):
        sound, pause_s = call()
        add(mix, sound, start)
        start += max(len(sound) + round(pause_s * rate_hz), rate_hz // 50)
    return mix
