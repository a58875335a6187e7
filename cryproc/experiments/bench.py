"""Train and score variants of a method on the chosen references, never on an infant that training heard."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cryproc.errors import CryprocError, TrainingError, UsageError
from cryproc.experiments.cache import Cache
from cryproc.experiments.grids import Changes, changed
from cryproc.experiments.selection import annotated_s, choose_recordings, choose_spans
from cryproc.io.cohort import Cohort
from cryproc.jobs.experiment import Borrower, Fold, Job, Result
from cryproc.jobs.train import Fit, Reference
from cryproc.metrics.frames import FRAME_S, pooled
from cryproc.pipeline.plan import Plan, make_plans
from cryproc.pipeline.references import references
from cryproc.pipeline.sampling import folds, labelled_sample
from cryproc.pipeline.summary import listed
from cryproc.pipeline.training import classes_of
from cryproc.report.wording import duration
from cryproc.settings import Settings
from cryproc.store.layout import Name, digest
from cryproc.store.ledger import Receipt
from cryproc.tasks import BACKGROUND, TASKS
from cryproc.version import __version__

Row = dict[str, Any]
Scored = list[tuple[Reference, Any]]
"""References, each with its confusion matrix."""


@dataclass(frozen=True)
class Variant:
    """A method with one choice of settings. `start` is the id of the bundled model, if it fits them."""

    trainer: Borrower
    features: Mapping[Name, Receipt]
    start: str | None
    settings_key: str

    def fit(self, labelled: Sequence[Reference]) -> Fit:
        training = self.trainer.settings.training
        sample = labelled_sample(labelled, self.features, minutes=training.labelled_minutes, seed=training.seed)
        return Fit(self.trainer, classes_of(self.trainer.task, labelled), sample, self.start)

    def keyed(self, job: Job, *used: Sequence[Reference]) -> tuple[str, Job]:
        """A job, with a key that changes with anything that shapes its result."""
        seen = [[(self.features[r.name]["content"], r.infant, r.labels, r.spans) for r in some] for some in used]
        classes = job.classes if isinstance(job, Fold) else None
        return digest(__version__, type(job).__name__, self.settings_key, self.start, classes, seen), job


class Validated(NamedTuple):
    """One variant's cross-validation: the `results` of the folds that gave a model, and the others' `refusals`."""

    scored: Scored
    results: list[Result]
    refusals: list[str]


class Bench:
    """The `references` of one task, within the allowance of `minutes`."""

    def __init__(self, cache: Cache, cohort: Cohort, task: str, minutes: float) -> None:
        self.cache, self.task, self.settings, self.note = cache, task, cache.run.settings, cache.run.note
        labelled, seed = cache.labelled(cohort, task), self.settings.training.seed
        self._recordings = choose_recordings(labelled, seed=seed)
        features = cache.features(self._plan("hmm", self.settings).features, self._recordings, share=True).receipts
        whole = references(cache.input, features, task, self.settings.labels)
        self.references = choose_spans(whole, features, minutes=minutes, seed=seed)
        self._recordings = {reference.name: self._recordings[reference.name] for reference in self.references}
        self.classes = (BACKGROUND, *TASKS[task].labels) if TASKS[task].labels else classes_of(task, self.references)
        self._kept: set[str] = set()
        if (infants := len({reference.infant for reference in self.references})) < 2:
            need = f"experiments need {task} labels of two infants or more, and the readable recordings have {infants}"
            raise UsageError("\n".join([need, *listed([f"{name}: {why}" for name, why in cache.failures.items()])]))
        if len(self._recordings) + len(cache.failures) < len(labelled) or self.references != whole:
            self.note(f"This is a random sample of the {len(labelled)} labelled recordings; --minutes sets its size")
        if not all(recording.infant for recording in self._recordings.values()):
            self.note("Without an infant column in a manifest, each recording counts as its own infant")

    def describe(self) -> str:
        sites, infants = ({*values} for values in zip(*((r.name.site, r.infant) for r in self.references), strict=True))
        return (
            f"{self.task}: {duration(annotated_s(self.references))} in {len(self.references)} recordings of "
            f"{len(infants)} infants; sites: {len(sites)}; folds: {len(self.folds(self.references))}"
        )

    def folds(self, labelled: Sequence[Reference]) -> list[list[Reference]]:
        return folds(labelled, self.settings.training.folds)

    def variant(self, method: str, changes: Changes) -> Variant:
        settings = changed(self.settings, changes)
        plan, cache = self._plan(method, settings), self.cache
        usual = plan.features.settings == plan.model_type.feature_set(self.settings).settings
        receipts, shared, own = cache.features(plan.features, self._recordings, share=usual)
        if lost := [name for name in self._recordings if name not in receipts]:
            raise CryprocError(f"{lost[0]} can no longer be read: {cache.failures.get(lost[0], 'it was removed')}")
        if plan.bundled and plan.bundled.id not in self._kept:
            self._kept.add(plan.bundled.keep(cache.ledger.files))
        homes = cache.run.files, shared, own
        trainer = Borrower(cache.ledger.files, settings, self.task, method, plan.features.name, *homes)
        shaping = plan.section.model_dump(mode="json"), plan.features.settings, settings.training.model_dump()
        return Variant(trainer, receipts, plan.bundled.id if plan.bundled else None, digest(self.task, method, shaping))

    def validate(
        self, step: str, trials: Sequence[tuple[Variant, Sequence[Reference]]], job: type[Fold] = Fold
    ) -> list[Validated]:
        """Cross-validate each variant on its references. All their folds are fanned out together."""
        jobs, parts = [], []
        for index, (variant, labelled) in enumerate(trials):
            for part in self.folds(labelled):
                held_out = {reference.infant for reference in part}
                if rest := [reference for reference in labelled if reference.infant not in held_out]:
                    jobs.append(variant.keyed(job(variant.fit(rest), self.classes, part), rest, part))
                    parts.append((index, part))
        validated = [Validated([], [], []) for _ in trials]
        for (index, part), result in zip(parts, self.cache.results(step, jobs), strict=True):
            if "refusal" in result:
                validated[index].refusals.append(result["refusal"])
                self.note(f"A fold gave no model, and is not scored: {result['refusal']}")
            else:
                validated[index].results.append(result)
                validated[index].scored.extend(zip(part, result["counts"], strict=True))
        return validated

    def compare(self, step: str, method: str, options: Sequence[Changes], job: type[Fold] = Fold) -> list[Validated]:
        """Cross-validate each choice of settings on the whole cohort. Raises `TrainingError` if none gives a model."""
        validated = self.validate(step, [(self.variant(method, each), self.references) for each in options], job)
        if not any(one.scored for one in validated):
            raise TrainingError(f"no fold gave a {method} model: {validated[0].refusals[0]}")
        return validated

    def scores(self, scored: Scored) -> Row:
        """Figures over all labels, `mean_f1`, and each label's F1 if there are several; errors are over infants."""
        size = len(self.classes)
        infants = defaultdict[str, Any](lambda: np.zeros((size, size), np.int64))
        for reference, counts in scored:
            infants[reference.infant] += counts
        by_infant = np.array([*infants.values()], np.int64).reshape(-1, size, size)
        each = {label: pooled(by_infant, index) for index, label in enumerate(self.classes[1:], start=1)}
        defined = [figures["f1"] for figures in each.values() if not math.isnan(figures["f1"])]
        row: Row = {"infants": len(infants), "scored_s": round(int(by_infant.sum()) * FRAME_S, 2)} | pooled(by_infant)
        row["mean_f1"] = sum(defined) / len(defined) if defined else math.nan
        if len(each) > 1:
            row |= {f"f1_of_{label}{end}": each[label][f"f1{end}"] for label in each for end in ("", "_se")}
        return row

    def _plan(self, method: str, settings: Settings) -> Plan:
        return make_plans((self.task,), method, None, settings)[0]
