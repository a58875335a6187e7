"""Synthetic utterances, with or without one held sound."""

import numpy as np

from cryproc.features.prolongations import RATE_HZ, ProlongationFeatures
from cryproc.models.base import Example
from cryproc.synth import adults
from cryproc.synth.room import at_level
from cryproc.synth.voice import noise
from cryproc.timeline import Interval, to_classes

FEATURES = ProlongationFeatures()
CLASSES = ("background", "s", "sh")
_CENTRES_HZ = {"s": 6500, "sh": 3000}


def held(rng, label, duration_s):
    centre_hz = _CENTRES_HZ[label] * rng.uniform(0.93, 1.07)
    samples = noise(
        rng, round(duration_s * RATE_HZ), lambda hz: 0.02 + np.exp(-(((hz - centre_hz) / 1200) ** 2)), rate_hz=RATE_HZ
    )
    return at_level(samples, rng.uniform(-36, -28), rate_hz=RATE_HZ)


def utterance(rng, label=None):
    before, after = (
        at_level(adults.speech(rng, duration_s=rng.uniform(1.5, 2.5), rate_hz=RATE_HZ), -24, rate_hz=RATE_HZ)
        for _ in range(2)
    )
    middle = held(rng, label, rng.uniform(0.7, 1.4)) if label else np.zeros(RATE_HZ)
    samples = np.concatenate([np.zeros(RATE_HZ // 4), before, middle, after])
    start_s = 0.25 + len(before) / RATE_HZ
    truth = [Interval(start_s, start_s + len(middle) / RATE_HZ, label)] if label else []
    return (samples + rng.normal(0, 3e-4, len(samples))).astype(np.float32), truth


def example(samples, truth, speaker):
    frames = FEATURES.frames(samples)
    return Example(frames, to_classes(truth, CLASSES, hop_s=frames.hop_s, stop=len(frames)), speaker)
