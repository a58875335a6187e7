"""Train, self-train and try out models on bounded samples of stored features."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from cryproc.errors import TrainingError
from cryproc.features.base import Frames
from cryproc.metrics.frames import Counts, confusion
from cryproc.models.base import Example, Model
from cryproc.models.chunked import Chunked
from cryproc.models.registry import model_class
from cryproc.settings import Settings
from cryproc.store import layout, records
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.models import SavedModel, load_kept, read_kept
from cryproc.store.series import Series, chunk_frames
from cryproc.timeline import Interval, Segment, to_classes


class Stretch(NamedTuple):
    """Frames `start` to `stop` of a recording and, for training on labels, the labels that touch them."""

    name: Name
    start: int
    stop: int
    infant: str = ""
    labels: Sequence[Interval] = ()


class Reference(NamedTuple):
    """A labelled recording. `infant` is shared by all recordings of one infant, and by duplicates."""

    name: Name
    infant: str
    labels: Sequence[Interval]
    spans: Sequence[tuple[float, float]]


class Refusal(NamedTuple):
    """Why the labels gave no model."""

    reason: str


@dataclass(frozen=True)
class Trainer:
    """What the jobs of one task and method share."""

    files: Files
    settings: Settings
    task: str
    method: str
    feature_set: str

    def series(self, name: Name) -> Series:
        return Series(self.files, layout.features(self.feature_set, name))

    def frames(self, stretches: Sequence[Stretch]) -> Iterator[Frames]:
        variables = model_class(self.task, self.method).variables
        for name, group in itertools.groupby(stretches, lambda stretch: stretch.name):
            series = self.series(name)
            yield from (series.frames(variables, stretch.start, stretch.stop) for stretch in group)

    def examples(self, stretches: Sequence[Stretch], classes: Sequence[str]) -> list[Example]:
        return [
            Example(frames, to_classes(s.labels, classes, hop_s=frames.hop_s, start=s.start, stop=s.stop), s.infant)
            for s, frames in zip(stretches, self.frames(stretches), strict=True)
        ]


@dataclass(frozen=True)
class Fit:
    """Train on labels. `start` is the id of the model to begin with, where the method bundles one."""

    trainer: Trainer
    classes: tuple[str, ...]
    stretches: Sequence[Stretch]
    start: str | None
    trained_on: Sequence[str] = ()

    def model(self) -> Model:
        trainer = self.trainer
        return model_class(trainer.task, trainer.method).fit(
            trainer.examples(self.stretches, self.classes),
            task=trainer.task,
            classes=self.classes,
            start=load_kept(trainer.files, self.start) if self.start else None,
            settings=trainer.settings,
        )

    def run(self) -> str:
        """The id of the kept model."""
        trainer = self.trainer
        return SavedModel.of(self.model(), trainer.method, trainer.settings, self.trained_on).keep(trainer.files)


@dataclass(frozen=True)
class Adapt:
    """Self-train the model `base` on `wanted` stretches out of `pool`, a larger random sample of the site."""

    trainer: Trainer
    base: str
    rival: str | None
    pool: Sequence[Stretch]
    wanted: int
    labelled: Sequence[Stretch]

    def run(self) -> tuple[str | None, dict[str, Any], list[Name]]:
        """The id of the new model if the guard passed it, the record of that decision, and the recordings heard."""
        trainer, files = self.trainer, self.trainer.files
        base = load_kept(files, self.base)
        chosen = self._choose(base)
        outcome = base.adapt(
            list(trainer.frames(chosen)),
            labelled=trainer.examples(self.labelled, base.classes),
            rival=load_kept(files, self.rival) if self.rival else None,
            settings=trainer.settings,
        )
        kept = None
        if outcome.model is not None:
            trained_on = read_kept(files, self.base).trained_on
            kept = SavedModel.of(outcome.model, trainer.method, trainer.settings, trained_on).keep(files)
        return kept, outcome.record, sorted({stretch.name for stretch in chosen})

    def _choose(self, base: Model) -> Sequence[Stretch]:
        """Most of a site's time is quiet, so a third of the sample is the stretches richest in findings."""
        if len(self.pool) <= self.wanted:
            return self.pool
        settings = self.trainer.settings
        found_s = [
            sum(s.end_s - s.start_s for s in base.decode(base.score(frames, settings), frames.hop_s, settings))
            for frames in self.trainer.frames(self.pool)
        ]
        rich, rest = np.split(np.argsort(found_s, kind="stable")[::-1], [self.wanted // 3])
        others = np.random.default_rng(settings.training.seed).permutation(rest)[: self.wanted - len(rich)]
        return [self.pool[index] for index in sorted([*rich, *others])]


@dataclass(frozen=True)
class Trial:
    """Compare a model with references that it never saw.

    `model` is one to train first, a trained one, or the id of a kept one. To judge the annotations in the store
    instead, it is the set of recordings in which anything was found.
    """

    trainer: Trainer
    model: Fit | Model | str | frozenset[Name]
    classes: tuple[str, ...]
    references: Sequence[Reference]

    def run(self) -> list[Counts]:
        """A confusion matrix for each reference."""
        model = self.model.model() if isinstance(self.model, Fit) else self.model
        if isinstance(model, str):
            model = load_kept(self.trainer.files, model)
        return [confusion(r.labels, self._find(model, r), self.classes, r.spans) for r in self.references]

    def _find(self, model: Model | frozenset[Name], reference: Reference) -> list[Segment]:
        trainer = self.trainer
        if isinstance(model, frozenset):
            path = layout.segment_record(trainer.task, reference.name)
            return records.read_findings(trainer.files, path).segments if reference.name in model else []
        series = trainer.series(reference.name)
        grid = series.hop_s, series.frame_count, chunk_frames(series.hop_s)
        chunked = Chunked(model, trainer.settings, *grid, reference.spans)
        return chunked.find(partial(series.frames, model.variables), series.attributes["duration_s"]).segments


class Runnable(Protocol):
    def run(self) -> Any: ...


def run_job(job: Runnable) -> Any:
    """The job's result, or a `Refusal` where the audio at hand cannot give a model."""
    try:
        return job.run()
    except TrainingError as error:
        return Refusal(str(error))
