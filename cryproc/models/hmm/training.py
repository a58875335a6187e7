"""From labelled frames to a segmenter (Naithani et al., section 2.2)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cryproc.errors import TrainingError, UsageError
from cryproc.features.base import Floats
from cryproc.features.normalisation import silent
from cryproc.metrics.frames import figures
from cryproc.models.base import Example
from cryproc.models.hmm.baum_welch import MixtureHmm
from cryproc.models.hmm.chain import Chain, Doubles, log_likelihoods
from cryproc.models.hmm.corpus import Corpus
from cryproc.models.hmm.discriminative import refine
from cryproc.models.hmm.network import Network
from cryproc.models.hmm.observations import Recipe, standardise
from cryproc.models.hmm.segmenter import Segmenter
from cryproc.settings.hmm import DEFAULT_GAUSSIANS, DEFAULT_STATES, HmmSettings
from cryproc.tasks import TASKS
from cryproc.timeline import UNANNOTATED

_LEAST_FRAMES = 20
_SCALE_FRAMES = 40_000
_FRAMES_PER_GAUSSIAN = 10
"""A class with fewer frames than this for each Gaussian gets fewer Gaussians."""
_LEAST_DEVIATION = 1e-3
_PENALTIES = (-1.0, -5.0, -10.0, -20.0, -30.0, -50.0)
_PENALTY_STRETCHES, _PENALTY_STRETCH_FRAMES = 60, 2000


def train(
    examples: Sequence[Example], *, classes: tuple[str, ...], labels: int, settings: HmmSettings, seed: int
) -> Segmenter:
    """Train on `examples`. After the background, the next `labels` classes are the task's, and the rest residual."""
    _check_names(settings, classes)
    examples = [example for example in examples if len(example.frames)]
    modelled = _modelled(examples, classes, labels)
    recipe = Recipe(settings.features, settings.normalisation)
    tracks = np.hstack([recipe.tracks(example.frames) for example in examples])
    targets = np.concatenate([targets_of(example, classes, modelled) for example in examples])
    mean, deviation = _scale(tracks, targets != UNANNOTATED)
    corpus = Corpus(np.ascontiguousarray(standardise(tracks, mean, deviation)), targets)

    rng = np.random.default_rng(seed)
    chains = tuple(_chain(corpus, index, name, settings, rng) for index, name in enumerate(modelled))
    counts = np.bincount(targets[targets != UNANNOTATED])
    network = Network(chains, counts / counts.sum(), penalty=0.0)
    # Chosen before the discriminative steps, after which the training data is too easy to tell penalties apart.
    penalty = _best_penalty(network, corpus, labels, rng) if settings.penalty == "auto" else settings.penalty
    if settings.discriminative:
        network = replace(network, chains=refine(network, corpus, rng))
    return Segmenter(recipe, mean, deviation, replace(network, penalty=penalty), modelled)


def targets_of(example: Example, classes: tuple[str, ...], modelled: tuple[str, ...]) -> NDArray[np.int16]:
    """Each frame's index into `modelled`. Other classes count as background, and digital silence as unannotated."""
    index = np.array([modelled.index(name) if name in modelled else 0 for name in classes], np.int16)
    usable = (example.classes != UNANNOTATED) & ~silent(example.frames["energy_db"])
    return np.where(usable, index[example.classes], np.int16(UNANNOTATED))


def f_scores(truth: NDArray[np.int16], found: NDArray[np.int16], labels: int) -> Doubles:
    """The F score of each of the task's labels, over the annotated frames. An undefined score counts as 0."""
    size, annotated = labels + 1, truth != UNANNOTATED
    true, said = (np.where(side <= labels, side, 0)[annotated] for side in (truth, found))
    counts = np.bincount(true * size + said, minlength=size * size).reshape(size, size)
    return np.nan_to_num([figures(counts, target)["f1"] for target in range(1, size)])


def _check_names(settings: HmmSettings, classes: tuple[str, ...]) -> None:
    known = {*classes, *(label for task in TASKS.values() for label in task.labels)}
    for key, sizes in (("states", settings.states), ("gaussians", settings.gaussians)):
        if isinstance(sizes, dict) and (unknown := sorted(set(sizes) - known)):
            raise UsageError(f"hmm.{key} names {', '.join(unknown)}, but the classes are {', '.join(classes)}.")


def _modelled(examples: Sequence[Example], classes: tuple[str, ...], labels: int) -> tuple[str, ...]:
    """The classes that get an HMM. A residual class with too few frames joins the background."""
    if not examples:
        raise TrainingError(f"The hmm method needs audio labelled {' and '.join(classes[1 : labels + 1])}.")
    counts = np.zeros(len(classes), np.int64)
    for example in examples:
        targets = targets_of(example, classes, classes)
        counts += np.bincount(targets[targets != UNANNOTATED], minlength=len(classes))
    hop_s = examples[0].frames.hop_s
    lacking = [
        f"'{name}' has {count * hop_s:.2f} s of labelled sound and needs at least "
        f"{(_LEAST_FRAMES - count) * hop_s:.2f} s more"
        for name, count in zip(classes[: labels + 1], counts.tolist(), strict=False)
        if count < _LEAST_FRAMES
    ]
    if lacking:
        raise TrainingError(f"Too little to train an HMM on: {'; '.join(lacking)}.")
    return tuple(name for name, count in zip(classes, counts, strict=True) if count >= _LEAST_FRAMES)


def _scale(tracks: Floats, usable: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    sample = tracks[:, np.flatnonzero(usable)[:: 1 + usable.sum() // _SCALE_FRAMES]]
    mean, deviation = sample.mean(axis=1, dtype=float), sample.std(axis=1, dtype=float)
    return mean.astype(np.float32), np.maximum(deviation, _LEAST_DEVIATION).astype(np.float32)


def _chain(corpus: Corpus, index: int, name: str, settings: HmmSettings, rng: np.random.Generator) -> Chain:
    states, gaussians = (
        sizes.get(name, default) if isinstance(sizes, dict) else sizes
        for sizes, default in ((settings.states, DEFAULT_STATES), (settings.gaussians, DEFAULT_GAUSSIANS))
    )
    rows, lengths = corpus.sequences(index, rng)
    affordable = len(rows) // _FRAMES_PER_GAUSSIAN
    states = min(states, affordable)
    hmm = MixtureHmm(
        states, min(gaussians, affordable // states), n_iter=settings.iterations, random_state=int(rng.integers(2**32))
    )
    return hmm.fit(rows, lengths).chain_


def _best_penalty(network: Network, corpus: Corpus, labels: int, rng: np.random.Generator) -> float:
    sample = corpus.stretches(_PENALTY_STRETCHES, _PENALTY_STRETCH_FRAMES, rng)
    log_states = log_likelihoods(network.chains, sample.rows)
    return max(
        _PENALTIES,
        key=lambda penalty: f_scores(
            sample.classes, replace(network, penalty=penalty).viterbi(log_states), labels
        ).sum(),
    )
