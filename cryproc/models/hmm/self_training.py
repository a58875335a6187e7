"""Self-training on a site without labels (Naithani et al., section 3.2)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from cryproc.features.base import Frames
from cryproc.models.base import Example
from cryproc.models.hmm import guard
from cryproc.models.hmm.baum_welch import MixtureHmm
from cryproc.models.hmm.chain import Chain, Doubles
from cryproc.models.hmm.corpus import Corpus
from cryproc.models.hmm.discriminative import refine
from cryproc.models.hmm.segmenter import Segmenter
from cryproc.models.hmm.training import targets_of
from cryproc.models.hmm.transplant import transplant
from cryproc.settings import Settings
from cryproc.timeline import UNANNOTATED

_RESCALINGS = 2
_BAUM_WELCH_ITERATIONS = 3
_FIRST_STEPS, _SECOND_STEPS = 150, 300
_LEAST_DEVIATION = 0.1
_SITE_REPEATS = 3
"""The site's own frames count this many times, which holds the student to what both its teachers get right."""
_EDGE_S = 0.25
"""Background this close to a detected cry is often its faint end. Between phases, such gaps are all there is."""


def self_train(
    teacher: Segmenter,
    sample: Sequence[Frames],
    *,
    labelled: Sequence[Example],
    classes: tuple[str, ...],
    labels: int,
    rival: Segmenter,
    settings: Settings,
) -> tuple[Segmenter | None, dict[str, Any]]:
    """The self-trained segmenter, or None where it might do worse than `rival`, and the record of that decision.

    The first round trains on the labelled audio, moved to the site. The second adds the site's own frames, with the
    classes that the first round's model is confident of and the teacher agrees with.
    """
    rng = np.random.default_rng(settings.training.seed)
    sample = [frames for frames in sample if len(frames)]
    labelled = [replace(one, classes=targets_of(one, classes, teacher.modelled)) for one in labelled if len(one.frames)]

    def moved(guesses: Sequence[Example]) -> list[Example]:
        return transplant(labelled, guesses, labels=labels, bands=settings.features.mfcc_bands, rng=rng)

    def retrained(start: Segmenter, examples: Sequence[Example], *, first: bool) -> Segmenter:
        corpus, network = _corpus(start, examples), start.network
        if first or not settings.hmm.discriminative:
            chains = (_reestimated(chain, corpus, index, rng) for index, chain in enumerate(network.chains))
            network = replace(network, chains=tuple(chains))
        if settings.hmm.discriminative:
            steps = _FIRST_STEPS if first else _SECOND_STEPS
            network = replace(network, chains=refine(network, corpus, rng, most_steps=steps))
        return replace(start, network=network)

    if not (test := moved(rival.guesses(sample))):
        return None, {"reason": "Too little crying was found to learn from."}

    def showing(segmenter: Segmenter) -> guard.Showing:
        return guard.Showing.of(segmenter, sample=sample, moved=test, labels=labels)

    before = showing(rival)
    # The student trains on audio like the test's, so beating an already adapted rival there would prove nothing.
    if rival is not teacher and sum(before.f1) > sum(showing(teacher).f1):
        return None, {"reason": "The site's current model is still adapted to its audio."}
    taught = _rescaled(teacher, labelled, sample).guesses(sample)
    interim = retrained(teacher, moved(taught) or labelled, first=True)
    edge_s = _EDGE_S if labels == 1 else 0
    confident = [_confident(interim, one, settings.hmm.confidence_threshold, edge_s) for one in taught]
    student = retrained(
        interim, [*(moved(interim.guesses(sample)) or labelled), *confident * _SITE_REPEATS], first=False
    )
    after = showing(student)
    trusted_s = sum(int((one.classes != UNANNOTATED).sum()) * one.frames.hop_s for one in confident)
    return None if guard.objection(before, after) else student, guard.record(before, after) | {"trusted_s": trusted_s}


def _corpus(segmenter: Segmenter, examples: Sequence[Example]) -> Corpus:
    classes = np.concatenate([one.classes for one in examples])
    rows, start = np.empty((len(classes), len(segmenter.mean)), np.float32), 0
    for one in examples:  # Filled in place, as this is the largest array of self-training.
        rows[start : start + len(one.frames)] = segmenter.rows(one.frames)
        start += len(one.frames)
    return Corpus(rows, classes)


def _reestimated(chain: Chain, corpus: Corpus, index: int, rng: np.random.Generator) -> Chain:
    if (corpus.classes == index).sum() < chain.weights.size:
        return chain
    hmm = MixtureHmm(n_iter=_BAUM_WELCH_ITERATIONS)
    hmm.chain_ = chain
    return hmm.fit(*corpus.sequences(index, rng)).chain_


def _confident(segmenter: Segmenter, guess: Example, threshold: float, edge_s: float) -> Example:
    """The segmenter's classes, where they match another model's `guess` and lead the next by the ratio `threshold`.

    Background within `edge_s` of a detection is left out. A threshold of 1 takes every frame but digital silence.
    """
    path, log_classes = segmenter.label(guess.frames)
    sure = guess.classes != UNANNOTATED
    if threshold > 1:
        second, best = np.sort(log_classes, axis=0)[-2:]
        edges = (path == 0) & maximum_filter1d(path > 0, round(2 * edge_s / guess.frames.hop_s) | 1)
        sure = (path == guess.classes) & (best - second >= np.log(threshold)) & ~edges
    return replace(guess, classes=np.where(sure, path, np.int16(UNANNOTATED)))


def _rescaled(teacher: Segmenter, labelled: Sequence[Example], sample: Sequence[Frames]) -> Segmenter:
    """The teacher, with the site's features shifted and scaled to match the labelled ones.

    Background and crying are matched apart and weigh the same, however much of each the site holds.
    """

    def moments(examples: Sequence[Example]) -> tuple[Doubles, Doubles] | None:
        corpus = _corpus(teacher, examples)
        parts = [corpus.rows[corpus.classes == index] for index in (0, 1)]
        if not all(map(len, parts)):
            return None
        deviations = np.maximum([part.std(axis=0, dtype=float) for part in parts], _LEAST_DEVIATION)
        return np.mean([part.mean(axis=0, dtype=float) for part in parts], axis=0), np.sqrt(deviations.prod(axis=0))

    rescaled, source = teacher, moments(labelled)
    for _ in range(_RESCALINGS):
        if source and (site := moments(rescaled.guesses(sample))):
            ratio = site[1] / source[1]
            mean = teacher.mean + teacher.deviation * (site[0] - ratio * source[0])
            rescaled = replace(teacher, mean=mean.astype("f4"), deviation=(teacher.deviation * ratio).astype("f4"))
    return rescaled
