"""From labelled frames to a codebook, one HMM for each class, and a threshold."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from cryproc.errors import TrainingError
from cryproc.models.base import Example
from cryproc.models.prolongations.codebook import Symbols, encode, neighbour_shares, train_codebook
from cryproc.models.prolongations.discrete import DiscreteHmm, curves, train_hmm
from cryproc.models.prolongations.evidence import frame_evidence, level_exceeded, stretches
from cryproc.models.prolongations.scenes import scenes
from cryproc.models.prolongations.vectors import describe
from cryproc.models.windows import Doubles
from cryproc.settings.prolongations import ProlongationSettings
from cryproc.timeline import runs

_LEAST_LABEL_FRAMES = 10
_LABEL_SLACK_FRAMES = 43
"""Sound within a second of a label may be the same prolongation, loosely marked."""
_AMPLE_BACKGROUND_FRAMES = 2600
"""With a minute of other background, the doubtful sound beside the labels is left out."""
_FOLDS = 4
_LEAST_THRESHOLD = 5.0
_SHARE_OF_WEAK_EXAMPLES = 0.25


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

    def near(self, labelled: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The `labelled` frames and the background close to them."""
        return labelled | (maximum_filter1d(labelled, 2 * _LABEL_SLACK_FRAMES + 1) & (self.classes == 0))

    def clear(self) -> NDArray[np.bool_]:
        """The background that is not close to a label."""
        return (self.classes == 0) & ~self.near(self.classes > 0)


def train(examples: Sequence[Example], classes: Sequence[str], settings: ProlongationSettings, seed: int) -> Trained:
    """Train every part. Raises `TrainingError` if a label has less than a window's worth of frames."""
    examples = [example for example in examples if len(example.classes)]
    _check(examples, classes)
    rng = np.random.default_rng(seed)
    heard = list(scenes(examples, rng))
    described = [describe(scene.log_mel, settings) for scene in heard]
    values, labels = np.vstack([each.values for each in described]), np.concatenate([each.classes for each in heard])
    codebook = train_codebook([values[labels == index] for index in range(len(classes))], settings.codebook_size, rng)
    clips = [
        _Clip(encode(vectors.values, codebook), vectors.audible, scene.classes, scene.speaker)
        for vectors, scene in zip(described, heard, strict=True)
    ]
    trainer = _Trainer(len(classes), neighbour_shares(codebook, settings.neighbour_smoothing), settings, rng)
    hmms = trainer.hmms(clips)
    return Trained(codebook, hmms, trainer.threshold(clips, hmms, examples[0].frames.hop_s))


def _check(examples: Sequence[Example], classes: Sequence[str]) -> None:
    if len(classes) < 2 or not examples:
        raise TrainingError("no prolongation is labelled; mark about five examples of each sound")
    for index, name in enumerate(classes[1:], 1):
        if (count := sum(int(np.sum(example.classes == index)) for example in examples)) < _LEAST_LABEL_FRAMES:
            hop_s = examples[0].frames.hop_s
            raise TrainingError(
                f"the label {name!r} covers {count * hop_s:.2f} s and needs at least "
                f"{_LEAST_LABEL_FRAMES * hop_s:.2f} s; mark about five examples of it"
            )


class _Trainer(NamedTuple):
    class_count: int
    neighbours: Doubles
    settings: ProlongationSettings
    rng: np.random.Generator

    def hmms(self, clips: Sequence[_Clip]) -> list[DiscreteHmm]:
        marked = [
            [clip.symbols[start:stop] for clip in clips for start, stop in runs(clip.classes == index)]
            for index in range(self.class_count)
        ]
        clear = [clip.symbols[start:stop] for clip in clips for start, stop in runs(clip.clear())]
        if sum(map(len, clear)) >= _AMPLE_BACKGROUND_FRAMES:
            marked[0] = clear
        background, *labels = (train_hmm(each, self.neighbours, self.settings, self.rng) for each in marked)
        if self.settings.refine_labels:
            for index, hmm in enumerate(labels, 1):
                cores = [core for clip in clips for core in self._cores(clip, index, [background, hmm])]
                labels[index - 1] = train_hmm(marked[index] + cores, self.neighbours, self.settings, self.rng)
        return [background, *labels]

    def threshold(self, clips: Sequence[_Clip], whole: list[DiscreteHmm], hop_s: float) -> float:
        """The evidence that background reaches as often as allowed.

        Where the labelled sounds stand far above that, the threshold moves up towards them.
        """
        false: list[float] = []
        true: list[float] = []
        minutes = 0.0
        for clip, evidence in self._held_out(clips, whole):
            for start, stop in runs(clip.clear()).tolist():
                false += [stretch.evidence for stretch in stretches(evidence[start:stop])]
                minutes += (stop - start) * hop_s / 60
            for start, stop in runs(clip.classes > 0):
                true.append(max((stretch.evidence for stretch in stretches(evidence[start:stop])), default=0))
        rare = level_exceeded(false, self.settings.false_alarms_per_minute * minutes)
        return max(rare, _SHARE_OF_WEAK_EXAMPLES * float(np.percentile(true, 25)), _LEAST_THRESHOLD)

    def _held_out(self, clips: Sequence[_Clip], whole: list[DiscreteHmm]) -> Iterator[tuple[_Clip, Doubles]]:
        """Each clip's evidence under HMMs that never heard its speaker, or under `whole` if the rest lack a class."""
        speakers = sorted({clip.speaker for clip in clips})
        for fold in range(min(_FOLDS, len(speakers))):
            held = set(speakers[fold::_FOLDS])
            rest = [clip for clip in clips if clip.speaker not in held]
            complete = all(any(index in clip.classes for clip in rest) for index in range(self.class_count))
            hmms = self.hmms(rest) if complete else whole
            yield from ((clip, self._evidence(clip, hmms)) for clip in clips if clip.speaker in held)

    def _evidence(self, clip: _Clip, hmms: Sequence[DiscreteHmm]) -> Doubles:
        values = curves(hmms, clip.symbols, clip.audible, self.settings.window_symbols)
        return frame_evidence(values[1:].max(axis=0), values[0], self.settings.window_symbols)

    def _cores(self, clip: _Clip, index: int, hmms: Sequence[DiscreteHmm]) -> Iterator[Symbols]:
        """The best stretch in or near each label of one class."""
        if index in clip.classes:
            evidence = self._evidence(clip, hmms)
            for start, stop in runs(clip.near(clip.classes == index)):
                if found := stretches(evidence[start:stop]):
                    best = max(found, key=lambda stretch: stretch.evidence)
                    yield clip.symbols[start + best.start : start + best.stop]
