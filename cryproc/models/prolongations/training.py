"""From labelled frames to a codebook, one HMM for each class, and a threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from cryproc.errors import TrainingError
from cryproc.models.base import Example
from cryproc.models.prolongations.babble import babble
from cryproc.models.prolongations.codebook import Symbols, encode, neighbour_shares, train_codebook
from cryproc.models.prolongations.discrete import DiscreteHmm, train_hmm
from cryproc.models.prolongations.evidence import frame_evidence, stretches
from cryproc.models.prolongations.vectors import Vectors, describe
from cryproc.models.windows import Doubles
from cryproc.settings.prolongations import ProlongationSettings
from cryproc.timeline import UNANNOTATED, runs

_LEAST_LABEL_FRAMES = 10
_LEAST_BACKGROUND_FRAMES = 200
_BABBLE_FRAMES = 130
_BABBLE_SCENES = 40
_LABEL_GUARD_FRAMES = 43
"""Background this near a label may be the same prolongation, loosely marked, so it does not set the threshold."""
_FOLDS = 4
_LEAST_THRESHOLD = 5.0


class Trained(NamedTuple):
    """`hmms` are in class order, the background first."""

    codebook: Doubles
    hmms: list[DiscreteHmm]
    threshold: float


class _Clip(NamedTuple):
    symbols: Symbols
    audible: NDArray[np.bool_]
    classes: NDArray[np.int16]
    speaker: str


def curves(hmms: Sequence[DiscreteHmm], symbols: Symbols, audible: NDArray[np.bool_], window: int) -> Doubles:
    """Each model's log-likelihood, shape (classes, frames). Where nothing is audible no label beats the background."""
    values = np.array([hmm.curve(symbols, window) for hmm in hmms])
    values[:, ~audible] = np.minimum(values, values[0])[:, ~audible]
    return values


def train(examples: Sequence[Example], classes: Sequence[str], settings: ProlongationSettings, seed: int) -> Trained:
    """Train every part. Raises `TrainingError` if a label has less than a window's worth of frames."""
    examples = [example for example in examples if len(example.classes)]
    _check(examples, classes)
    rng = np.random.default_rng(seed)
    scenes = [(example.frames["log_mel"], example.classes, example.infant) for example in examples]
    if sum(np.sum(example.classes == 0) for example in examples) < _LEAST_BACKGROUND_FRAMES or any(
        _is_bare(example) for example in examples
    ):
        scenes = _with_babble(examples, rng)
    described = [describe(log_mel, settings) for log_mel, _, _ in scenes]
    values, labels = np.vstack([each.values for each in described]), np.concatenate([scene[1] for scene in scenes])
    codebook = train_codebook([values[labels == index] for index in range(len(classes))], settings.codebook_size, rng)
    clips = [
        _Clip(encode(vectors.values, codebook), vectors.audible, labels, speaker)
        for vectors, (_, labels, speaker) in zip(described, scenes, strict=True)
    ]
    trainer = _Trainer(len(classes), neighbour_shares(codebook, settings.neighbour_smoothing), settings, rng)
    hmms = trainer.hmms(clips)
    return Trained(codebook, hmms, trainer.threshold(clips, hmms, examples[0].frames.hop_s))


def _check(examples: Sequence[Example], classes: Sequence[str]) -> None:
    if len(classes) < 2 or not examples:
        raise TrainingError("No prolongation is labelled. Mark about five examples of each sound.")
    for index, name in enumerate(classes[1:], 1):
        if (count := sum(int(np.sum(example.classes == index)) for example in examples)) < _LEAST_LABEL_FRAMES:
            hop_s = examples[0].frames.hop_s
            raise TrainingError(
                f"The label {name!r} covers {count * hop_s:.2f} s and needs at least "
                f"{_LEAST_LABEL_FRAMES * hop_s:.2f} s. Mark about five examples of it."
            )


def _is_bare(example: Example) -> bool:
    """Whether an example is one held sound and nothing else, so that it shows no noise floor."""
    level = example.frames["log_mel"].max(axis=1)
    return bool(np.mean(example.classes > 0) > 0.9 and np.ptp(np.percentile(level, [15, 90])) < 10)


def _with_babble(examples: Sequence[Example], rng: np.random.Generator) -> list:
    scenes = []
    scarce = sum(np.sum(example.classes == 0) for example in examples) < _LEAST_BACKGROUND_FRAMES
    for example in examples:
        log_mel = example.frames["log_mel"]
        if not (scarce or _is_bare(example)):
            scenes.append((log_mel, example.classes, example.infant))
            continue
        for _ in range(-(-_BABBLE_SCENES // len(examples))):
            before, after = np.split(babble(log_mel, 2 * _BABBLE_FRAMES, rng), 2)
            scenes.append(
                (np.vstack([before, log_mel, after]), np.pad(example.classes, _BABBLE_FRAMES), example.infant)
            )
    return scenes


class _Trainer(NamedTuple):
    class_count: int
    neighbours: Doubles
    settings: ProlongationSettings
    rng: np.random.Generator

    def hmms(self, clips: Sequence[_Clip]) -> list[DiscreteHmm]:
        hmms = [
            self._hmm([clip.symbols[start:stop] for clip in clips for start, stop in runs(clip.classes == index)])
            for index in range(self.class_count)
        ]
        if self.settings.refine_labels:
            for index in range(1, self.class_count):
                if cores := [core for clip in clips for core in self._cores(clip, index, [hmms[0], hmms[index]])]:
                    hmms[index] = self._hmm(cores)
        return hmms

    def threshold(self, clips: Sequence[_Clip], fallback: list[DiscreteHmm], hop_s: float) -> float:
        """The evidence that background reaches no more often than allowed, under models that never heard its speaker.

        Where the labelled sounds stand far above that, the threshold moves up towards them.
        """
        speakers = sorted({clip.speaker for clip in clips})
        fold_of = {speaker: number % _FOLDS for number, speaker in enumerate(speakers)}
        false, true, background_frames = [], [], 0
        for fold in range(min(_FOLDS, len(speakers))):
            rest = [clip for clip in clips if fold_of[clip.speaker] != fold]
            complete = all(any(index in clip.classes for clip in rest) for index in range(self.class_count))
            hmms = self.hmms(rest) if complete else fallback
            for clip in (clip for clip in clips if fold_of[clip.speaker] == fold):
                evidence = self._evidence(clip, hmms)
                clear = ~maximum_filter1d(clip.classes > 0, 2 * _LABEL_GUARD_FRAMES + 1) & (clip.classes != UNANNOTATED)
                background_frames += clear.sum()
                false += [
                    stretch.evidence for start, stop in runs(clear) for stretch in stretches(evidence[start:stop])
                ]
                true += [
                    max((stretch.evidence for stretch in stretches(evidence[start:stop])), default=0)
                    for start, stop in runs(clip.classes > 0)
                ]
        allowed = int(self.settings.false_alarms_per_minute * background_frames * hop_s / 60)
        return max(
            *sorted(false, reverse=True)[allowed : allowed + 1], float(np.percentile(true, 25)) / 4, _LEAST_THRESHOLD
        )

    def _hmm(self, sequences: Sequence[Symbols]) -> DiscreteHmm:
        return train_hmm(sequences, self.neighbours, self.settings, self.rng)

    def _evidence(self, clip: _Clip, hmms: Sequence[DiscreteHmm]) -> Doubles:
        values = curves(hmms, clip.symbols, clip.audible, self.settings.window_symbols)
        return frame_evidence(values[1:].max(axis=0), values[0], self.settings.window_symbols)

    def _cores(self, clip: _Clip, index: int, hmms: Sequence[DiscreteHmm]) -> list[Symbols]:
        """The best stretch within each label of one class."""
        cores = []
        if len(labels := runs(clip.classes == index)):
            evidence = self._evidence(clip, hmms)
            for start, stop in labels:
                if found := stretches(evidence[start:stop]):
                    best = max(found, key=lambda stretch: stretch.evidence)
                    cores.append(clip.symbols[start + best.start : start + best.stop])
        return cores
