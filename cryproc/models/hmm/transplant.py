"""Labelled audio as it would sound at another site: through its microphone, over its background.

The mixing is done on the stored features, in the smoothed mel spectrum that the MFCCs describe. It gives
self-training true labels in the new site's conditions, and gives its guard something to score.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from cryproc.features.base import Floats, Frames
from cryproc.features.normalisation import summarise
from cryproc.models.base import Example
from cryproc.timeline import UNANNOTATED

_CRY = 1
"""The class that levels are matched on: `cry` or `exp_cry`."""
_LEAST_FRAMES = 40
_CLEARANCE_FRAMES = 10
"""Background is taken at least this far from anything that was detected."""
_BACKGROUND_GAINS_DB = (-4.0, 0.0)
"""The labelled audio brings some noise of its own, so the site's is added a little quieter."""
_WEAKER_VOICE = 0.3
"""The share of its periodic power that the weaker of two voices keeps at the stronger one's period."""
_NEPERS_PER_DB = np.float32(np.log(10) / 10)


@dataclass(frozen=True)
class _Cry:
    """The mean MFCCs and energy of the louder half of a stretch's crying."""

    mfcc: Floats
    energy_db: Floats


@dataclass(frozen=True)
class _Setting:
    """One stretch of the site: its loud crying, and which of its `frames` are `background`."""

    frames: Frames
    cry: _Cry
    background: NDArray[np.intp]


def transplant(
    labelled: Sequence[Example], site: Sequence[Example], *, labels: int, bands: int, rng: np.random.Generator
) -> list[Example]:
    """The `labelled` examples that hold crying, moved to `site`, whose classes are a model's guesses.

    `labels` counts the task's labels, and `bands` the mel bands under the MFCCs. The result is empty unless some
    stretch of the site has both crying and background.
    """
    sources = [(example, cry) for example in labelled if (cry := _loud_cry(example)) is not None]
    settings = [
        _Setting(example.frames, cry, background)
        for example in site
        if (cry := _loud_cry(example)) is not None and len(background := _background(example, labels)) >= _LEAST_FRAMES
    ]
    if not sources or not settings:
        return []
    colouring = np.mean([one.cry.mfcc for one in settings], axis=0) - np.mean([cry.mfcc for _, cry in sources], axis=0)
    moved = []
    for example, cry in sources:
        setting = settings[rng.integers(len(settings))]
        # Noise fills a cry's weak bands and so raises its zeroth MFCC: the level is matched on energy instead.
        change = colouring.copy()
        change[0] += np.sqrt(bands) * (setting.cry.energy_db - cry.energy_db - _gain_db(cry.mfcc, colouring, bands))
        chosen = np.resize(np.roll(setting.background, rng.integers(len(setting.background))), len(example.frames))
        noise = {name: values[chosen] for name, values in setting.frames.variables.items()}
        gain = np.float32(10 ** (rng.uniform(*_BACKGROUND_GAINS_DB) / 10))
        mixed = _mix(example.frames, change, Frames(noise, example.frames.hop_s), gain, bands)
        moved.append(replace(example, frames=mixed))
    return moved


def _loud_cry(example: Example) -> _Cry | None:
    energy_db, crying = example.frames["energy_db"], example.classes == _CRY
    if crying.sum() < _LEAST_FRAMES:
        return None
    loud = crying & (energy_db >= np.median(energy_db[crying]))
    return _Cry(example.frames["mfcc"][loud].mean(axis=0), energy_db[loud].mean())


def _background(example: Example, labels: int) -> NDArray[np.intp]:
    near_detection = maximum_filter1d((example.classes > 0) & (example.classes <= labels), 2 * _CLEARANCE_FRAMES + 1)
    return np.flatnonzero(~near_detection & (example.classes != UNANNOTATED))


def _spectrum(mfcc: Floats, bands: int) -> Floats:
    return np.exp(scipy.fft.idct(mfcc, n=bands, norm="ortho") * _NEPERS_PER_DB)


def _gain_db(mfcc: Floats, change: Floats, bands: int) -> Floats:
    """How much energy a sound gains when `change` is added to its MFCCs."""
    return 10 * np.log10(_spectrum(mfcc + change, bands).sum(axis=-1) / _spectrum(mfcc, bands).sum(axis=-1))


def _mix(sound: Frames, change: Floats, noise: Frames, gain: np.float32, bands: int) -> Frames:
    """`sound`, with `change` added to its MFCCs, heard together with `noise` at `gain` times its power."""
    power = np.exp((sound["energy_db"] + _gain_db(sound["mfcc"], change, bands)) * _NEPERS_PER_DB)
    noise_power = np.exp(noise["energy_db"] * _NEPERS_PER_DB) * gain
    voice, noise_voice = power * (1 - sound["aperiodicity"]), noise_power * (1 - noise["aperiodicity"])
    periodic = np.maximum(voice, noise_voice) + _WEAKER_VOICE * np.minimum(voice, noise_voice)
    levels_db = (
        np.log(_spectrum(sound["mfcc"] + change, bands) + _spectrum(noise["mfcc"], bands) * gain) / _NEPERS_PER_DB
    )
    variables = {
        "mfcc": scipy.fft.dct(levels_db, norm="ortho")[:, : len(change)].copy(),
        "energy_db": np.log(power + noise_power) / _NEPERS_PER_DB,
        "f0_hz": np.where(voice > noise_voice, sound["f0_hz"], noise["f0_hz"]),
        "aperiodicity": 1 - periodic / (power + noise_power),
    }
    return Frames(variables, sound.hop_s, summarise(variables))
