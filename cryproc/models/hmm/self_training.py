"""Self-training on a site without labels (Naithani et al., section 3.2), with a guard against harm."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cryproc.features.base import Frames
from cryproc.features.normalisation import silent
from cryproc.models.base import Example
from cryproc.models.hmm.baum_welch import MixtureHmm
from cryproc.models.hmm.corpus import Corpus
from cryproc.models.hmm.discriminative import refine
from cryproc.models.hmm.segmenter import Segmenter
from cryproc.models.hmm.training import mean_f, targets_of
from cryproc.settings.hmm import HmmSettings
from cryproc.timeline import UNANNOTATED


def self_train(
    teacher: Segmenter,
    sample: Sequence[Frames],
    *,
    labelled: Sequence[Example],
    classes: tuple[str, ...],
    labels: int,
    rival: Segmenter,
    settings: HmmSettings,
    seed: int,
) -> tuple[Segmenter | None, dict[str, Any]]:
    """The self-trained segmenter, or None where it might do worse than `rival`, and the reasons."""
    rng = np.random.default_rng(seed)
    source = Corpus.joined(Corpus(teacher.rows(e.frames), targets_of(e, classes, teacher.modelled)) for e in labelled)
    site = Corpus.joined(_pseudo_labelled(teacher, frames, settings.confidence_threshold) for frames in sample)
    both, network = Corpus.joined([source, site]), teacher.network
    if settings.discriminative:
        chains = refine(network, both, rng)
    else:
        hmms = [MixtureHmm(n_iter=settings.iterations) for _ in network.chains]
        for index, hmm in enumerate(hmms):
            hmm.chain_ = network.chains[index]
            hmm.fit(*both.sequences(index, most_frames=40_000, rng=rng))
        chains = tuple(hmm.chain_ for hmm in hmms)
    student = replace(teacher, network=replace(network, chains=chains))
    before, after = (np.concatenate([one.label(frames)[0] for frames in sample]) for one in (rival, student))
    agreement = mean_f(before, after, labels)
    if agreement < 0.9:
        return None, {"reason": "Self-training changed too many labels to be trusted.", "agreement": agreement}
    return student, {"reason": "Self-training agreed with the site's model.", "agreement": agreement}


def _pseudo_labelled(teacher: Segmenter, frames: Frames, threshold: float) -> Corpus:
    path, log_classes = teacher.label(frames)
    second, best = np.sort(log_classes, axis=0)[-2:]
    sure = (best - second >= np.log(threshold)) & ~silent(frames["energy_db"])
    return Corpus(teacher.rows(frames), np.where(sure, path, np.int16(UNANNOTATED)))
