"""Fine-tuning on a site's own labels."""

from collections.abc import Sequence

import numpy as np

from cryproc.errors import TrainingError
from cryproc.models.base import Example
from cryproc.models.lstm import spectra
from cryproc.models.lstm.lessons import Clip, Pool, cry_loudness, overlay, teach
from cryproc.models.lstm.network import CRY, EXPIRATION, INSPIRATION, TRACKS, Network, probabilities
from cryproc.models.lstm.rehearsal import rehearsal
from cryproc.timeline import UNANNOTATED

_STEPS_PER_MINUTE = 12
_LEAST_STEPS, _MOST_STEPS = 15, 200
_RATE = 4e-4


def labelled_clips(network: Network, examples: Sequence[Example], classes: Sequence[str]) -> Pool:
    """The examples with their labels as targets. The network's own answers fill the tracks that have no labels."""
    clips = []
    for example in examples:
        annotated = example.classes != UNANNOTATED
        if not annotated.any():
            continue
        log_mel = example.frames["log_mel"]
        targets = probabilities(network, log_mel)
        heard = np.maximum(targets[:, CRY], targets[:, EXPIRATION] + targets[:, INSPIRATION]) + 1e-6
        for number, name in enumerate(classes):
            if name in TRACKS[:3]:
                targets[:, TRACKS.index(name)] = example.classes == number
        if "cry" in classes:
            # Only a labelled cry holds expirations, and they keep the share of it that the network gave them.
            targets[:, EXPIRATION] *= targets[:, CRY] / heard
        else:
            targets[:, CRY] = np.where(targets[:, EXPIRATION] > 0, 1, np.nan)
        targets[~annotated] = np.nan
        clips.append(Clip(spectra.to_power(log_mel), targets))
    return Pool(clips)


def fine_tune(network: Network, examples: Sequence[Example], classes: Sequence[str], *, seed: int) -> None:
    """Train in place, for longer the more labelled audio there is, up to a bound."""
    site = labelled_clips(network, examples, classes)
    if not site:
        raise TrainingError("no labelled audio is left to fine-tune on; label at least one recording")
    rng, known, loudness = np.random.default_rng(seed), rehearsal(seed), cry_loudness(site.clips)

    def draw() -> Clip:
        window, choice = site.draw(rng), rng.random()
        if choice < 0.15:
            window = overlay(rng, window, site.draw(rng).scaled(spectra.gain(rng, -3, 0)))
        elif choice < 0.25:
            window = overlay(rng, window, known.others.draw(rng).scaled(loudness * spectra.gain(rng, -15, 0)))
        elif choice < 0.35:
            window = overlay(rng, window, known.cries.draw(rng).scaled(loudness * spectra.gain(rng, -6, 3)))
        elif choice < 0.42:
            window = (known.cries if rng.random() < 0.4 else known.others).draw(rng)
        return window.scaled(spectra.colour(rng, 2))

    minutes = len(site) * examples[0].frames.hop_s / 60
    teach(network, draw, steps=int(np.clip(_STEPS_PER_MINUTE * minutes, _LEAST_STEPS, _MOST_STEPS)), rate=_RATE)
