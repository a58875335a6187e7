"""The interface behind which every method sits."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import FeatureSet, Floats, Frames
from cryproc.settings import Settings
from cryproc.timeline import Segment

Arrays = dict[str, NDArray[Any]]
Scores = Mapping[str, Floats]
"""Named tracks with one finite value a frame. They are stored as float16, and `decode` sees the stored values."""


@dataclass(frozen=True)
class Example:
    """Labelled frames. `classes` holds each frame's class index; examples of one `infant` belong together."""

    frames: Frames
    classes: NDArray[np.int16]
    infant: str


@dataclass(frozen=True)
class Adaptation:
    """The result of self-training: the new model, or None where the guard refused it, and the reasons as JSON.

    `record` holds at least `reason`, one sentence for the user.
    """

    model: "Model | None"
    record: dict[str, Any]


class Model(ABC):
    """A trained method for one task. Instances never change: training returns a new one.

    A long recording is scored and decoded a chunk at a time, each chunk with `context_s` of its neighbours on
    either side, and the results are cut back to the chunk.
    """

    section: ClassVar[str]
    """The attribute of `Settings` that holds this method's table."""
    variables: ClassVar[tuple[str, ...]]
    """The stored features that the method reads."""
    context_s: ClassVar[float] = 10.0
    bundled: ClassVar[str | None] = None
    """The folder under `cryproc/bundled` with the model that works without labels, if there is one."""
    needs_bundled: ClassVar[bool] = False
    """Whether `fit` can only refine that model, so that the method is tied to its feature settings."""
    adapts: ClassVar[bool] = False
    """Whether the method implements `adapt`."""
    slow_imports: ClassVar[tuple[str, ...]] = ()
    """Modules that `score` imports late, and that workers had better load once for all."""

    task: str
    classes: tuple[str, ...]
    """`BACKGROUND`, then the task's labels, then any extra residual classes."""

    @classmethod
    @abstractmethod
    def feature_set(cls, settings: Settings) -> FeatureSet:
        """The front end that the method reads."""

    @classmethod
    @abstractmethod
    def fit(
        cls, examples: Sequence[Example], *, task: str, classes: tuple[str, ...], start: Self | None, settings: Settings
    ) -> Self:
        """Train on labels, from `start` where the method bundles a model. Raises `TrainingError` on too few."""

    def adapt(
        self, sample: Sequence[Frames], *, labelled: Sequence[Example], rival: Self | None, settings: Settings
    ) -> Adaptation:
        """Self-train on stretches of one site's audio.

        `labelled` is what `fit` trained this model on, and is empty for a bundled model. The result must be no worse
        than `rival`, the site's current model, or than this model where the site has none.
        """
        raise NotImplementedError

    @abstractmethod
    def score(self, frames: Frames, settings: Settings) -> Scores:
        """The costly pass: per-frame tracks, each as long as `frames`."""

    @abstractmethod
    def decode(self, scores: Scores, hop_s: float, settings: Settings) -> list[Segment]:
        """The cheap pass: segments with the task's labels, timed from the first frame."""

    def decode_with_expirations(
        self, scores: Scores, hop_s: float, settings: Settings
    ) -> tuple[list[Segment], list[Segment] | None]:
        """What `decode` finds, and the cry units within it where the method can tell them apart."""
        return self.decode(scores, hop_s, settings), None

    @abstractmethod
    def export(self) -> tuple[Arrays, dict[str, Any]]:
        """Everything but `task` and `classes` that `restore` needs: numeric arrays and JSON."""

    @classmethod
    @abstractmethod
    def restore(cls, arrays: Arrays, details: Mapping[str, Any], *, task: str, classes: tuple[str, ...]) -> Self:
        """Undo `export`. A bundled model may be restored for any task that its method serves."""
