"""`--task prolongations`: one discrete HMM for each of the user's label names, against a background HMM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cryproc.features.base import FeatureSet, Frames
from cryproc.features.prolongations import ProlongationFeatures
from cryproc.models.base import Arrays, Example, Model, Scores
from cryproc.models.prolongations.codebook import encode
from cryproc.models.prolongations.discrete import DiscreteHmm, curves
from cryproc.models.prolongations.evidence import frame_evidence, stretches
from cryproc.models.prolongations.training import Trained, train
from cryproc.models.prolongations.vectors import describe
from cryproc.settings import Settings
from cryproc.settings.prolongations import ProlongationSettings
from cryproc.tasks import BACKGROUND
from cryproc.timeline import Segment


@dataclass(frozen=True, eq=False)
class ProlongationModel(Model):
    """Scores with the settings that it was `trained_with`, because its codebook and threshold depend on them."""

    section = "prolongations"
    variables = ("log_mel",)

    task: str
    classes: tuple[str, ...]
    trained: Trained
    trained_with: ProlongationSettings

    @classmethod
    def feature_set(cls, settings: Settings) -> FeatureSet:
        return ProlongationFeatures()

    @classmethod
    def fit(
        cls, examples: Sequence[Example], *, task: str, classes: tuple[str, ...], start: Self | None, settings: Settings
    ) -> Self:
        chosen = settings.prolongations
        return cls(task, classes, train(examples, classes, chosen, settings.training.seed), chosen)

    def score(self, frames: Frames, settings: Settings) -> Scores:
        """The log-likelihood of the window around each frame: one curve for each label, and the background's."""
        if not len(frames):
            return {name: np.zeros(0, np.float32) for name in self.classes}
        vectors = describe(frames["log_mel"], self.trained_with)
        symbols = encode(vectors.values, self.trained.codebook)
        values = curves(self.trained.hmms, symbols, vectors.audible, self.trained_with.window_symbols)
        return dict(zip(self.classes, values.astype(np.float32), strict=True))

    def decode(self, scores: Scores, hop_s: float, settings: Settings) -> list[Segment]:
        """Confidence is 0.5 at the trained threshold and tends to 1 with more evidence."""
        chosen, threshold = settings.prolongations, self.trained.threshold
        labels = np.array([scores[name] for name in self.classes[1:]], np.float64)
        found = stretches(frame_evidence(labels.max(axis=0), scores[BACKGROUND], self.trained_with.window_symbols))
        return [
            Segment(
                start * hop_s,
                stop * hop_s,
                self.classes[1 + labels[:, start:stop].sum(axis=1).argmax()],
                evidence / (evidence + threshold),
            )
            for start, stop, evidence in found
            if evidence > threshold * chosen.threshold_scale and (stop - start) * hop_s >= chosen.min_duration_s
        ]

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        stacked = map(np.array, zip(*self.trained.hmms, strict=True))
        arrays = {"codebook": self.trained.codebook, **dict(zip(DiscreteHmm._fields, stacked, strict=True))}
        return arrays, {"threshold": self.trained.threshold, "trained_with": self.trained_with.for_training()}

    @classmethod
    def restore(cls, arrays: Arrays, details: Mapping[str, Any], *, task: str, classes: tuple[str, ...]) -> Self:
        hmms = [DiscreteHmm(*(arrays[name][index] for name in DiscreteHmm._fields)) for index in range(len(classes))]
        trained = Trained(arrays["codebook"], hmms, float(details["threshold"]))
        return cls(task, classes, trained, ProlongationSettings(**details["trained_with"]))
