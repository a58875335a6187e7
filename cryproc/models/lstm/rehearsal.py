"""Synthetic sounds with known labels. They keep a site's training from forgetting what the site does not hold."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cryproc.features.base import Floats
from cryproc.features.cry import CryFeatures
from cryproc.models.lstm import spectra
from cryproc.models.lstm.lessons import Clip, Pool
from cryproc.models.lstm.tracks import OVERLAP, SPEECH, TRACKS
from cryproc.settings.features import FeatureSettings
from cryproc.synth import adults, animals, cry, machines, room
from cryproc.timeline import to_classes

_RATE_HZ = 8000
_CLIP_S = 6.0
_CRIES = 24
_OTHERS = (
    *(adults.speech, adults.song, machines.music) * 3,
    *(machines.alarm, machines.siren, animals.cat) * 5,
)


@dataclass(frozen=True)
class Rehearsal:
    """Bouts of crying and sounds that are not crying, each with a loudness of 1, in a room with faint noise."""

    cries: Pool
    others: Pool


@lru_cache(maxsize=2)
def rehearsal(seed: int, reverb_s: float = 0.0) -> Rehearsal:
    """The sounds for a seed. `reverb_s`, if given, is the echo of a hall in which they are all heard."""
    rng, features = np.random.default_rng(seed), CryFeatures(FeatureSettings(rate_hz=_RATE_HZ))

    def clip(samples: Floats) -> Clip:
        echo_s, tail_db = (reverb_s * rng.uniform(0.8, 1.3), rng.uniform(-3, 6)) if reverb_s else (rng.random() / 2, -8)
        samples = room.reverberate(rng, samples, reverb_s=echo_s, tail_db=tail_db, rate_hz=_RATE_HZ)
        samples = room.at_level(samples, 0, rate_hz=_RATE_HZ)
        samples += room.ventilation(rng, len(samples), rate_hz=_RATE_HZ) * spectra.gain(rng, -45, -20) ** 0.5
        power = spectra.to_power(features.frames(samples)["log_mel"])
        targets = np.zeros((len(power), len(TRACKS)), np.float32)
        targets[:, OVERLAP] = np.nan
        return Clip(power / spectra.loudness(power), targets)

    cries, others = [], []
    for _ in range(_CRIES):
        samples, intervals = cry.bout(rng, cry.Infant.draw(rng), duration_s=_CLIP_S, rate_hz=_RATE_HZ)
        cries.append(made := clip(samples))
        for track, label in enumerate(TRACKS[:3]):
            made.targets[:, track] = to_classes(intervals, ("", label), hop_s=features.hop_s, stop=len(made))
    for source in _OTHERS:
        others.append(made := clip(source(rng, duration_s=_CLIP_S, rate_hz=_RATE_HZ)))
        if source in (adults.speech, adults.song):
            made.targets[:, SPEECH] = np.where(made.power.sum(axis=1) > 0.03, 1, np.nan)
    return Rehearsal(Pool(cries), Pool(others))
