"""Fine-tuning on a site's own labels."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cryproc.errors import TrainingError
from cryproc.models.base import Example
from cryproc.models.lstm import spectra
from cryproc.models.lstm.lessons import PIECE_FRAMES, Clip, Pool, cry_loudness, error, overlay, teach
from cryproc.models.lstm.network import Network, build, probabilities
from cryproc.models.lstm.rehearsal import Rehearsal, rehearsal
from cryproc.models.lstm.tracks import CRY, EXPIRATION, INSPIRATION, TRACKS
from cryproc.timeline import UNANNOTATED

_STEPS_PER_MINUTE = 25
_LEAST_STEPS, _MOST_STEPS = 15, 180
_RATE = 6e-4
_HELD_OUT_EVERY = 5
_SHARES = (0.15, 0.4, 0.7, 1.0)
_AS_GOOD = 1.15
_LEAST_CRY_S = 10.0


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


def fine_tune(start: Network, site: Pool, *, tracks: Sequence[int], hop_s: float, seed: int) -> Network:
    """Train a copy of `start`, for longer the more labelled audio there is, and keep as much of the change as helps.

    A few minutes of labels are soon learnt by heart, so the result lies on the line from `start` to the trained
    weights, at the nearest point that does about as well on held-out pieces as any other.
    """
    if not site:
        raise TrainingError("no labelled audio is left to fine-tune on; label at least one recording")
    rng = np.random.default_rng(seed)
    pieces = [clip[first : first + PIECE_FRAMES] for clip in site.clips for first in range(0, len(clip), PIECE_FRAMES)]
    held_out = pieces[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
    del pieces[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]

    before = start.arrays()
    trained = build(before, start.device)
    steps = int(np.clip(_STEPS_PER_MINUTE * len(site) * hop_s / 60, _LEAST_STEPS, _MOST_STEPS))
    teach(trained, partial(_lesson, rng, Pool(pieces), rehearsal(seed), cry_loudness(pieces)), steps=steps, rate=_RATE)
    after = trained.arrays()

    # Labels with hardly a cry in them say nothing of how many real cries a large change would lose.
    crying_s = hop_s * sum(int((clip.targets[:, tracks] == 1).sum()) for clip in site.clips)
    shares = _SHARES if crying_s >= _LEAST_CRY_S else _SHARES[:2]
    blends = [
        build({name: before[name] + share * (after[name] - before[name]) for name in before}, start.device)
        for share in shares
    ]
    if not held_out:
        return blends[1]
    errors = np.array([error(blend, held_out, tracks) for blend in blends])
    return blends[int(np.argmax(errors <= _AS_GOOD * errors.min()))]


def _lesson(rng: np.random.Generator, site: Pool, known: Rehearsal, loudness: float) -> Clip:
    """One training window: mostly the site's own, at times mixed with another or with a synthetic sound."""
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
