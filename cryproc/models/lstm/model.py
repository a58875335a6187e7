"""The network as a method: bundled, fine-tuned on labels, and self-trained without them.

torch is imported late: a driver that only plans the work does not need it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cryproc.errors import TrainingError, UsageError
from cryproc.features.base import FeatureSet, Frames
from cryproc.features.cry import CryFeatures
from cryproc.models.base import Adaptation, Arrays, Example, Model, Scores
from cryproc.models.lstm import decoding
from cryproc.models.lstm.tracks import TRACKS
from cryproc.settings import Settings
from cryproc.tasks import TASKS
from cryproc.timeline import Segment

if TYPE_CHECKING:
    from cryproc.models.lstm.network import Network


def _tracks(task: str) -> list[int]:
    return [TRACKS.index(label) for label in TASKS[task].labels]


@dataclass(frozen=True, eq=False)
class LstmModel(Model):
    """One set of weights serves both tasks; `task` chooses the tracks that are decoded and trained."""

    section = "lstm"
    variables = ("log_mel",)
    context_s = 12.0
    bundled = "lstm"
    needs_bundled = True
    adapts = True
    slow_imports = ("cryproc.models.lstm.network",)

    task: str
    classes: tuple[str, ...]
    weights: Arrays
    _scorers: dict[str, "Network"] = field(default_factory=dict, init=False, repr=False)
    """By device. Building a network costs more than scoring a short clip."""

    @classmethod
    def feature_set(cls, settings: Settings) -> FeatureSet:
        return CryFeatures(settings.features)

    @classmethod
    def fit(
        cls, examples: Sequence[Example], *, task: str, classes: tuple[str, ...], start: Self | None, settings: Settings
    ) -> Self:
        from cryproc.models.lstm.fine_tuning import fine_tune, labelled_clips
        from cryproc.models.lstm.network import one_thread

        if start is None:
            raise TrainingError("the lstm method fine-tunes a trained network; give it the bundled model to start from")
        network = start._network(settings)
        with one_thread():
            site, hop_s = labelled_clips(network, examples, classes), cls.feature_set(settings).hop_s
            network = fine_tune(network, site, tracks=_tracks(task), hop_s=hop_s, seed=settings.training.seed)
        return cls(task, classes, network.arrays())

    def adapt(
        self, sample: Sequence[Frames], *, labelled: Sequence[Example], rival: Self | None, settings: Settings
    ) -> Adaptation:
        from cryproc.models.lstm.network import one_thread
        from cryproc.models.lstm.self_training import self_train

        teacher = self._network(settings)
        with one_thread():
            student, record = self_train(
                teacher,
                rival._network(settings) if rival else teacher,
                sample,
                tracks=_tracks(self.task),
                seed=settings.training.seed,
            )
        return Adaptation(replace(self, weights=student.arrays()) if student else None, record)

    def score(self, frames: Frames, settings: Settings) -> Scores:
        from cryproc.models.lstm.network import one_thread, probabilities

        if settings.lstm.device not in self._scorers:
            self._scorers[settings.lstm.device] = self._network(settings)
        with one_thread():
            tracks = probabilities(self._scorers[settings.lstm.device], frames["log_mel"])
        return dict(zip(TRACKS, np.ascontiguousarray(tracks.T), strict=True))

    def decode(self, scores: Scores, hop_s: float, settings: Settings) -> list[Segment]:
        return self.decode_with_expirations(scores, hop_s, settings)[0]

    def decode_with_expirations(
        self, scores: Scores, hop_s: float, settings: Settings
    ) -> tuple[list[Segment], list[Segment]]:
        if self.task == "cry":
            return decoding.cries(scores, hop_s, settings.lstm)
        phases = decoding.phases(scores, hop_s, settings.lstm)
        return phases, [segment for segment in phases if segment.label == "exp_cry"]

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        return dict(self.weights), {"tracks": list(TRACKS)}

    @classmethod
    def restore(cls, arrays: Arrays, details: Mapping[str, Any], *, task: str, classes: tuple[str, ...]) -> Self:
        from cryproc.models.lstm.network import build

        if tuple(details["tracks"]) != TRACKS:
            raise ValueError(f"its outputs are {details['tracks']}, not {list(TRACKS)}")
        return cls(task, classes, build(arrays).arrays())

    def _network(self, settings: Settings) -> "Network":
        import torch

        from cryproc.models.lstm.network import build

        if settings.lstm.device == "cuda" and not torch.cuda.is_available():
            raise UsageError('lstm.device is "cuda", but torch finds no CUDA GPU here; set it to "cpu"')
        return build(self.weights, settings.lstm.device)
