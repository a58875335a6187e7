"""The `hmm` method, behind the interface that every method shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from cryproc.features.base import FeatureSet, Frames
from cryproc.features.cry import CryFeatures
from cryproc.models.base import Adaptation, Arrays, Example, Model, Scores
from cryproc.models.hmm.chain import Chain, relative
from cryproc.models.hmm.network import Network
from cryproc.models.hmm.observations import VARIABLES, Recipe
from cryproc.models.hmm.segmenter import Segmenter
from cryproc.settings import Settings
from cryproc.tasks import TASKS
from cryproc.timeline import Segment, to_segments

_PATH = "class"
_CHAIN_ARRAYS = tuple(field.name for field in fields(Chain))


@dataclass(frozen=True, eq=False)
class HmmModel(Model):
    """One GMM-HMM per class, joined into a single network (Naithani et al., 2018).

    Its scores are `class`, the index into `classes` on the Viterbi path (0 for any residual class), and for each of
    the task's labels the probability of that label given the frame alone.
    """

    section: ClassVar[str] = "hmm"
    variables: ClassVar[tuple[str, ...]] = VARIABLES
    adapts: ClassVar[bool] = True

    task: str
    classes: tuple[str, ...]
    segmenter: Segmenter

    @classmethod
    def feature_set(cls, settings: Settings) -> FeatureSet:
        return CryFeatures(settings.features)

    @classmethod
    def fit(
        cls, examples: Sequence[Example], *, task: str, classes: tuple[str, ...], start: Self | None, settings: Settings
    ) -> Self:
        from cryproc.models.hmm.training import train  # Loads scikit-learn, which annotating does not need.

        labels = len(TASKS[task].labels)
        segmenter = train(examples, classes=classes, labels=labels, settings=settings.hmm, seed=settings.training.seed)
        return cls(task, classes, segmenter)

    def adapt(
        self, sample: Sequence[Frames], *, labelled: Sequence[Example], rival: Self | None, settings: Settings
    ) -> Adaptation:
        from cryproc.models.hmm.self_training import self_train

        student, record = self_train(
            self.segmenter,
            sample,
            labelled=labelled,
            classes=self.classes,
            labels=len(self._labels),
            rival=(rival or self).segmenter,
            settings=settings,
        )
        return Adaptation(None if student is None else replace(self, segmenter=student), record)

    def score(self, frames: Frames, settings: Settings) -> Scores:
        if not len(frames):
            return {name: np.zeros(0, np.float32) for name in (_PATH, *self._labels)}
        path, log_classes = self.segmenter.label(frames)
        odds = relative(log_classes + np.log(self.segmenter.network.priors, dtype=np.float32)[:, None])
        probabilities = dict(zip(self._labels, odds[1:] / odds.sum(axis=0), strict=False))
        return {_PATH: np.where(path <= len(self._labels), path, 0).astype(np.float32), **probabilities}

    def decode(self, scores: Scores, hop_s: float, settings: Settings) -> list[Segment]:
        return sorted(
            segment
            for index, label in enumerate(self._labels, start=1)
            for segment in to_segments(scores[_PATH] == index, scores[label], label, hop_s)
        )

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        segmenter, network = self.segmenter, self.segmenter.network
        arrays: Arrays = {"mean": segmenter.mean, "deviation": segmenter.deviation, "priors": network.priors}
        for index, chain in enumerate(network.chains):
            arrays |= {f"{name}_{index}": np.ascontiguousarray(getattr(chain, name)) for name in _CHAIN_ARRAYS}
        return arrays, {
            "features": list(segmenter.recipe.features),
            "normalisation": segmenter.recipe.normalisation,
            "penalty": network.penalty,
            "modelled": list(segmenter.modelled),
        }

    @classmethod
    def restore(cls, arrays: Arrays, details: Mapping[str, Any], *, task: str, classes: tuple[str, ...]) -> Self:
        modelled = tuple(details["modelled"])
        chains = tuple(Chain(*(arrays[f"{name}_{index}"] for name in _CHAIN_ARRAYS)) for index in range(len(modelled)))
        recipe = Recipe(tuple(details["features"]), details["normalisation"])
        network = Network(chains, arrays["priors"], details["penalty"])
        return cls(task, classes, Segmenter(recipe, arrays["mean"], arrays["deviation"], network, modelled))

    @property
    def _labels(self) -> tuple[str, ...]:
        return TASKS[self.task].labels
