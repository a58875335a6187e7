"""Estimate each labelled site's accuracy, only ever on infants that the model was not trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from cryproc.jobs.train import Fit, Reference, Refusal, Trial
from cryproc.metrics.frames import Counts
from cryproc.pipeline.sampling import folds
from cryproc.pipeline.training import Order, Training, carry_out, classes_of
from cryproc.store.layout import Name, digest
from cryproc.store.ledger import SOURCES, Ledger, Receipt, section
from cryproc.tasks import TASKS

CROSS_VALIDATION, BUNDLED, GIVEN = "cross-validation", "bundled model", "given model"
_Trials = list[tuple[str, Fit | str | frozenset[Name], Sequence[Reference]]]


@dataclass
class _Sheet:
    """Gathers one site's trials, and files them together when the last is in."""

    ledger: Ledger
    section: str
    site: str
    receipt: Receipt
    awaited: int
    counts: list[tuple[str, str, str, list[list[int]]]] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def receive(self, evaluation: str, scored: Sequence[Reference], result: list[Counts] | Refusal) -> None:
        if isinstance(result, Refusal):
            self.refusals.append(result.reason)
        else:
            self.counts += [
                (evaluation, r.name.recording, r.infant, counts.tolist())
                for r, counts in zip(scored, result, strict=True)
            ]
        self.awaited -= 1
        if not self.awaited:
            results = {"counts": sorted(self.counts), "refusals": sorted(self.refusals)}
            self.ledger.put(self.section, Name(self.site, ""), self.receipt | results)


def validate(training: Training, models: Mapping[str, Receipt]) -> None:
    """Bring the confusion counts of the sites in `models` up to date."""
    run, plan = training.run, training.plan
    ledger, filed, orders = run.ledger, section("metrics", plan.task), []
    for site, model in models.items():
        name, labelled = Name(site, ""), training.labelled.get(site, [])
        named = [bool((ledger.get(SOURCES, reference.name) or {})["infant"]) for reference in labelled]
        classes = classes_of(plan.task, () if TASKS[plan.task].labels else labelled)
        settings = run.settings.training.folds, plan.section.for_decoding()
        key = digest(training.key(labelled), [r.name for r in labelled], named, model["key"], model["origin"], settings)
        if labelled and (ledger.get(filed, name) or {}).get("key") == key:
            continue
        ledger.put(filed, name, None)
        trials = _of_given(training, labelled) if plan.given else _of_training(training, labelled, model["origin"])
        grouping = "infant" if all(named) else "recording (no infant column: each recording counts as its own infant)"
        receipt = {"key": key, "method": plan.method, "classes": classes, "grouping": grouping}
        sheet = _Sheet(ledger, filed, site, receipt, len(trials))
        orders += [
            Order(site, Trial(training.trainer, tried, classes, scored), partial(sheet.receive, evaluation, scored))
            for evaluation, tried, scored in trials
        ]
    carry_out(run, f"evaluate {plan.task}", orders, light=training.light or plan.given is not None)
    for site in models:
        if refusals := (ledger.get(filed, Name(site, "")) or {}).get("refusals"):
            run.note(f"{len(refusals)} folds of {site} gave no {plan.task} model and are not scored: {refusals[0]}")


def _of_given(training: Training, labelled: Sequence[Reference]) -> _Trials:
    run, plan = training.run, training.plan
    seen = plan.given.trained_on if plan.given else frozenset()
    annotations = {r.name: run.ledger.done(section("annotations", plan.task), r.name) for r in labelled}
    unseen = [r for r in labelled if seen.isdisjoint(training.marks(r))]
    if len(unseen) < len(labelled):
        run.note("Labelled recordings of infants that the given model was trained on are not scored")
    scored = [r for r in unseen if annotations[r.name] and r.name in run.recordings]
    found = frozenset(name for name, receipt in annotations.items() if receipt and receipt["segments"])
    return [(GIVEN, found, scored)] if scored else []


def _of_training(training: Training, labelled: Sequence[Reference], origin: str) -> _Trials:
    count = training.run.settings.training.folds
    if not (labelled and count):
        return []
    trials: _Trials = [(BUNDLED, bundled, labelled)] if (bundled := training.bundled_id()) else []
    parts = folds(labelled, count)
    if origin == "labels" and len(parts) < 2:
        training.run.note(f"{labelled[0].name.site} is not cross-validated: that needs labels of two infants or more")
    elif origin == "labels":
        for part in parts:
            held_out = {reference.infant for reference in part}
            rest = [reference for reference in labelled if reference.infant not in held_out]
            trials.append((CROSS_VALIDATION, training.fit_job(rest, classes_of(training.plan.task, labelled)), part))
    return trials
