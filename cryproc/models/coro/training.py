"""Training the HMMs on labelled samples, and choosing the state count (sections 2.5 and 3.2)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cryproc.errors import TrainingError
from cryproc.features.base import Floats
from cryproc.models.base import Example
from cryproc.models.coro.observations import observe
from cryproc.models.coro.tone_units import tone_units
from cryproc.models.hmm.baum_welch import MixtureHmm
from cryproc.models.hmm.chain import Chain
from cryproc.settings import Settings
from cryproc.settings.coro import CoroSettings
from cryproc.timeline import UNANNOTATED, runs

LEAST_CRY_S = 2.0
LEAST_BACKGROUND_S = 5.0
_CRY = 1
CLEAN_RANGE_DB = 20.0
"""A frame further under the peak of its label is a pause."""
_HELD_OUT_SHARE = 0.2
_PIECE_S = 0.5


def samples(examples: Sequence[Example], settings: CoroSettings) -> tuple[list[Floats], list[Floats]]:
    """The observations of each stretch of clean cry, and of background. The pauses within a cry label are neither."""
    cries, backgrounds = [], []
    for example in (example for example in examples if len(example.classes)):
        energy_db = example.frames["energy_db"]
        rows = observe(example.frames, tone_units(energy_db, example.frames.hop_s, settings))
        for start, stop in runs(example.classes == _CRY):
            loud = energy_db[start:stop] > energy_db[start:stop].max() - CLEAN_RANGE_DB
            cries += [rows[start + first : start + last] for first, last in runs(loud)]
        backgrounds += [rows[start:stop] for start, stop in runs(~np.isin(example.classes, (_CRY, UNANNOTATED)))]
    seconds = sum(map(len, cries)) * settings.step_s
    if seconds < LEAST_CRY_S:
        raise TrainingError(
            f"the labels hold {seconds:.1f} s of clean cry, and the coro method needs {LEAST_CRY_S:.0f} s; "
            "label more, about 20 s if you can"
        )
    return cries, backgrounds


def train_chain(sequences: Sequence[Floats], *, states: int, gaussians: int, settings: Settings) -> Chain:
    """An HMM for windows. They start anywhere in a sound, so each state starts as often as it is occupied."""
    hmm = MixtureHmm(states, gaussians, n_iter=settings.coro.hmm_iterations, random_state=settings.training.seed)
    hmm.fit(np.vstack(sequences), [len(sequence) for sequence in sequences])
    return replace(hmm.chain_, start=hmm.get_stationary_distribution())


def held_out_likelihood(examples: Sequence[Example], *, states: int, settings: Settings, repeats: int = 10) -> float:
    """The paper's test of a state count: train on 80% of the cry and score the rest, `repeats` times.

    Returns the mean log-likelihood for each held-out frame; higher is better. Every state count gets the same splits.
    """
    piece = max(round(_PIECE_S / settings.coro.step_s), 1)
    cries, _ = samples(examples, settings.coro)
    pieces = [cry[start : start + piece] for cry in cries for start in range(0, len(cry), piece)]
    held = max(round(len(pieces) * _HELD_OUT_SHARE), 1)
    rng, scores = np.random.default_rng(settings.training.seed), []
    for _ in range(repeats):
        shuffled = [pieces[index] for index in rng.permutation(len(pieces))]
        hmm = MixtureHmm()
        hmm.chain_ = train_chain(
            shuffled[held:], states=states, gaussians=settings.coro.hmm_gaussians, settings=settings
        )
        lengths = [len(sequence) for sequence in shuffled[:held]]
        scores.append(hmm.score(np.vstack(shuffled[:held]), lengths) / sum(lengths))
    return float(np.mean(scores))
