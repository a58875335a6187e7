"""A synthetic recording of one infant in a room, with its true labels."""

from dataclasses import dataclass

import numpy as np

from cryproc.features.base import Floats
from cryproc.synth import adults, machines
from cryproc.synth.cry import Infant, bout
from cryproc.synth.room import at_level, reverberate, ventilation
from cryproc.synth.voice import add
from cryproc.timeline import Interval

_BOUT_S = 7.0
"""The usual length of a bout of crying."""


@dataclass(frozen=True)
class Scene:
    """Mono `samples`; the `cry`, `exp_cry` and `insp_cry` `intervals`; and the `speech` and `alarm` `distractors`."""

    samples: Floats
    rate_hz: int
    intervals: list[Interval]
    distractors: list[Interval]


def scene(
    rng: np.random.Generator,
    *,
    duration_s: float,
    rate_hz: int = 16000,
    snr_db: float = 20.0,
    cry_share: float = 0.4,
    speech_per_minute: float = 2.0,
    alarms_per_minute: float = 2.0,
    reverb_s: float = 0.25,
    level_db: float = -26.0,
    infant: Infant | None = None,
) -> Scene:
    """Bouts of crying that fill `cry_share` of the time, among speech, alarms and steady noise.

    The cries have the power `level_db` relative to full scale, and the noise lies `snr_db` under them. About three
    quarters of a bout is labelled `cry`; the rest is its pauses. Without an `infant`, one is drawn.

    >>> made = scene(np.random.default_rng(0), duration_s=10)
    >>> len(made.samples), sorted({interval.label for interval in made.intervals})
    (160000, ['cry', 'exp_cry', 'insp_cry'])
    """
    if duration_s <= 0 or not 0 <= cry_share <= 1:
        raise ValueError("duration_s must be positive, and cry_share between 0 and 1")
    infant = infant or Infant.draw(rng)
    mix = np.zeros(round(duration_s * rate_hz), np.float32)

    intervals = []
    if (crying_s := cry_share * duration_s) >= 0.25:
        bouts = max(round(crying_s / _BOUT_S), 1)
        lengths_s = rng.dirichlet(np.full(bouts, 12)) * crying_s
        gaps_s = rng.dirichlet(np.full(bouts + 1, 3))[:-1] * (duration_s - crying_s)
        starts_s = np.cumsum(gaps_s + lengths_s) - lengths_s
        for start_s, length_s in zip(starts_s.tolist(), lengths_s.tolist(), strict=True):
            sound, found = bout(rng, infant, duration_s=length_s, rate_hz=rate_hz)
            add(mix, at_level(sound, rng.uniform(-3, 3), rate_hz=rate_hz), round(start_s * rate_hz))
            intervals += [Interval(start_s + a, min(start_s + b, duration_s), label) for a, b, label in found]

    distractors = []
    for label, source, per_minute in (
        ("speech", adults.speech, speech_per_minute),
        ("alarm", machines.alarm, alarms_per_minute),
    ):
        for _ in range(int(per_minute * duration_s / 60 + rng.random())):
            length_s = min(rng.uniform(2, 5), duration_s)
            start_s = rng.uniform(0, duration_s - length_s)
            sound = source(rng, duration_s=length_s, rate_hz=rate_hz)
            add(mix, at_level(sound, rng.uniform(-12, -2), rate_hz=rate_hz), round(start_s * rate_hz))
            distractors.append(Interval(start_s, start_s + length_s, label))

    mix = reverberate(rng, mix, reverb_s=reverb_s, rate_hz=rate_hz)
    mix += ventilation(rng, len(mix), rate_hz=rate_hz) * np.float32(10 ** (-snr_db / 20))
    return Scene(mix * np.float32(10 ** (level_db / 20)), rate_hz, intervals, sorted(distractors))
