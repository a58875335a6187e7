"""Labelled audio as it would sound at another site: through its microphone, over its background.

The mixing is done on the stored features, in the smoothed mel spectrum that the MFCCs describe. The labelled
audio's own noise is subtracted first, so the site may be the quieter of the two. This gives self-training true labels
in the new site's conditions, and gives its guard something to score.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, uniform_filter1d

from cryproc.features.base import Floats, Frames
from cryproc.features.normalisation import summarise
from cryproc.models.base import Example
from cryproc.timeline import UNANNOTATED

_CRY = 1
"""The class that levels are matched on: `cry` or `exp_cry`."""
_LEAST_FRAMES = 40
_CLEARANCE_S = 1.0
"""Missed cries lie close to found ones. Taken for background, they would teach the model to go on missing them."""
_BACKGROUND_GAINS_DB = (-6.0, 2.0)
"""The labelled audio keeps some noise of its own, so the site's is on average added a little quieter."""
_KEPT_NOISE = 0.3
"""The labelled audio's own noise is brought down to this share of the power of the site's, in every band."""
_SMOOTHING_FRAMES, _OVERSUBTRACTION = 7, 3
"""Noise fluctuates, and peaks left standing would look like cries: so it is judged over several frames, generously."""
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
        noise = _only(setting.frames, chosen)
        allowed = _KEPT_NOISE * _spectrum(_quieter_half(noise)["mfcc"].mean(axis=0) - change, bands)
        gain = np.float32(10 ** (rng.uniform(*_BACKGROUND_GAINS_DB) / 10))
        moved.append(replace(example, frames=_mix(_denoised(example, allowed), change, noise, gain, bands)))
    return moved


def _loud_cry(example: Example) -> _Cry | None:
    energy_db, crying = example.frames["energy_db"], example.classes == _CRY
    if crying.sum() < _LEAST_FRAMES:
        return None
    loud = crying & (energy_db >= np.median(energy_db[crying]))
    return _Cry(example.frames["mfcc"][loud].mean(axis=0), energy_db[loud].mean())


def _background(example: Example, labels: int) -> NDArray[np.intp]:
    """The frames well clear of any detection or, in a clip too full of crying for that, the clearer half."""
    gaps_s = distance_transform_edt((example.classes <= 0) | (example.classes > labels), example.frames.hop_s)
    frames = np.flatnonzero((gaps_s > 0) & (example.classes != UNANNOTATED))
    return frames[gaps_s[frames] >= min(_CLEARANCE_S, np.median(gaps_s[frames]))] if len(frames) else frames


def _only(frames: Frames, chosen: NDArray[np.intp | np.bool_]) -> Frames:
    return Frames({name: values[chosen] for name, values in frames.variables.items()}, frames.hop_s)


def _quieter_half(frames: Frames) -> Frames:
    return _only(frames, frames["energy_db"] <= np.median(frames["energy_db"]))


def _denoised(example: Example, allowed: Floats) -> Frames:
    """The example's frames after spectral subtraction, which leaves its steady noise at most `allowed` in each band."""
    frames, bands = example.frames, len(allowed)
    if not (background := example.classes == 0).any():
        return frames
    quiet, spectra = _quieter_half(_only(frames, background)), _spectrum(frames["mfcc"], bands)
    floor = _spectrum(quiet["mfcc"].mean(axis=0), bands)
    smooth = _spectrum(uniform_filter1d(frames["mfcc"], _SMOOTHING_FRAMES, axis=0), bands)
    noise_share = np.minimum(_OVERSUBTRACTION * floor / smooth, 1)
    kept = spectra * (1 - noise_share + noise_share * np.minimum(allowed / floor, 1))
    kept_share = kept.sum(axis=1) / spectra.sum(axis=1)
    # Aperiodicity is a mean weighted by power, so the noise's part of it goes with the noise.
    of_mix, of_noise = frames["aperiodicity"], np.median(quiet["aperiodicity"])
    of_rest = of_noise + (of_mix - of_noise) / kept_share
    variables = {
        "mfcc": _cepstrum(kept, frames["mfcc"].shape[1]),
        "energy_db": frames["energy_db"] + np.log(kept_share) / _NEPERS_PER_DB,
        "f0_hz": frames["f0_hz"],
        "aperiodicity": np.clip(of_rest, of_mix * kept_share, np.maximum(of_mix, of_noise)),
    }
    return Frames(variables, frames.hop_s)


@cache
def _cosines(mfccs: int, bands: int) -> Floats:
    return scipy.fft.idct(np.eye(mfccs, dtype=np.float32), n=bands, norm="ortho")


def _spectrum(mfcc: Floats, bands: int) -> Floats:
    return np.exp(mfcc @ (_cosines(mfcc.shape[-1], bands) * _NEPERS_PER_DB))


def _cepstrum(spectra: Floats, mfccs: int) -> Floats:
    return np.log(spectra) @ (_cosines(mfccs, spectra.shape[-1]).T / _NEPERS_PER_DB)


def _gain_db(mfcc: Floats, change: Floats, bands: int) -> Floats:
    """How much energy a sound gains when `change` is added to its MFCCs."""
    return 10 * np.log10(_spectrum(mfcc + change, bands).sum(axis=-1) / _spectrum(mfcc, bands).sum(axis=-1))


def _mix(sound: Frames, change: Floats, noise: Frames, gain: np.float32, bands: int) -> Frames:
    """`sound`, with `change` added to its MFCCs, heard together with `noise` at `gain` times its power."""
    power = np.exp((sound["energy_db"] + _gain_db(sound["mfcc"], change, bands)) * _NEPERS_PER_DB)
    noise_power = np.exp(noise["energy_db"] * _NEPERS_PER_DB) * gain
    voice, noise_voice = power * (1 - sound["aperiodicity"]), noise_power * (1 - noise["aperiodicity"])
    periodic = np.maximum(voice, noise_voice) + _WEAKER_VOICE * np.minimum(voice, noise_voice)
    spectra = _spectrum(sound["mfcc"] + change, bands) + _spectrum(noise["mfcc"], bands) * gain
    variables = {
        "mfcc": _cepstrum(spectra, len(change)),
        "energy_db": np.log(power + noise_power) / _NEPERS_PER_DB,
        "f0_hz": np.where(voice > noise_voice, sound["f0_hz"], noise["f0_hz"]),
        "aperiodicity": 1 - periodic / (power + noise_power),
    }
    return Frames(variables, sound.hop_s, summarise(variables))
