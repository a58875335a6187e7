"""The jobs of `cryproc experiment`. Each gives JSON, so that a repeated experiment need not run it again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cryproc.jobs.train import Adapt, Fit, Reference, Stretch, Trainer, Trial
from cryproc.metrics.events import by_span, events
from cryproc.models.base import Model
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.series import Series
from cryproc.tasks import BACKGROUND
from cryproc.timeline import Interval, to_frame

Result = dict[str, Any]
_AROUND_S = 2.0
"""Either side of a prolongation, as the 2007 paper's utterances lasted several seconds."""
_LONGEST_UTTERANCE_S = 300


@dataclass(frozen=True)
class Borrower(Trainer):
    """Keeps its models in the cache `files`. The `shared` recordings' features are in `store`, the rest in `own`."""

    store: Files
    shared: frozenset[Name]
    own: Files

    def series(self, name: Name) -> Series:
        return Series(self.store if name in self.shared else self.own, layout.features(self.feature_set, name))


@dataclass(frozen=True)
class Fold:
    """Train, and give `counts`: a confusion matrix for each of the `references`."""

    fit: Fit
    classes: tuple[str, ...]
    references: Sequence[Reference]

    def run(self) -> Result:
        return {"counts": self.counts(self.fit)}

    def counts(self, model: Fit | Model | str) -> list[Any]:
        return [counts.tolist() for counts in Trial(self.fit.trainer, model, self.classes, self.references).run()]


@dataclass(frozen=True)
class Transfer(Fold):
    """Also self-train on the references' site, without its labels: `adapted` counts, if `kept`, and the `reason`."""

    pool: Sequence[Stretch]
    wanted: int

    def run(self) -> Result:
        base = self.fit.run()
        kept, record, _ = Adapt(self.fit.trainer, base, None, self.pool, self.wanted, self.fit.stretches).run()
        counts = self.counts(base)
        adapted = self.counts(kept) if kept else counts
        return {"counts": counts, "adapted": adapted, "kept": kept is not None, "reason": record["reason"]}


@dataclass(frozen=True)
class Hits(Fold):
    """Also apply the test of Wiśniewski et al. to each prolongation: `hits`, and the `chances` of a blind guess."""

    def run(self) -> Result:
        from cryproc.models.prolongations.evidence import is_hit

        model, trainer = self.fit.model(), self.fit.trainer
        hits, chances = [], []
        for reference in self.references:
            series = trainer.series(reference.name)
            for truth, start_s, end_s in utterances(reference):
                start, stop = to_frame(start_s, series.hop_s), min(to_frame(end_s, series.hop_s), series.frame_count)
                if start < stop and end_s - start_s <= _LONGEST_UTTERANCE_S:
                    curves = model.score(series.frames(model.variables, start, stop), trainer.settings)
                    lead_s = start * series.hop_s
                    moved = Interval(truth.start_s - lead_s, truth.end_s - lead_s, truth.label)
                    hits.append(is_hit(curves, moved, series.hop_s))
                    chances.append((truth.end_s - truth.start_s) / (end_s - start_s))
        return {"counts": self.counts(model), "hits": hits, "chances": chances}


def utterances(reference: Reference) -> list[tuple[Interval, float, float]]:
    """Each labelled event with the start and end of an excerpt that holds no other.

    >>> labels = [Interval(3, 4, "s"), Interval(5, 6, "f")]
    >>> [found[1:] for found in utterances(Reference(Name("a", "b"), "", labels, [(0, 7)]))]
    [(1.0, 5), (4, 7)]
    """
    marked = events((label._replace(label="") for label in reference.labels), "")
    found = []
    for (start_s, end_s), inside in zip(reference.spans, by_span(marked, reference.spans), strict=True):
        before, after = [start_s, *(one.end_s for one in inside)], [*(one.start_s for one in inside[1:]), end_s]
        found += [
            (one, max(one.start_s - _AROUND_S, earliest_s), min(one.end_s + _AROUND_S, latest_s))
            for one, earliest_s, latest_s in zip(inside, before, after, strict=False)
        ]
    return found


@dataclass(frozen=True)
class Likelihood:
    """The held-out `likelihood` by which Coro et al. chose their HMM's state count."""

    fit: Fit

    def run(self) -> Result:
        from cryproc.models.coro.training import held_out_likelihood

        settings = self.fit.trainer.settings
        examples = self.fit.trainer.examples(self.fit.stretches, self.fit.classes)
        return {"likelihood": held_out_likelihood(examples, states=settings.coro.hmm_states, settings=settings)}


@dataclass(frozen=True)
class NoiseRatio:
    """`snr_db` of one recording: the power of its cries, less that of all else, over that of all else."""

    trainer: Trainer
    stretches: Sequence[Stretch]

    def run(self) -> Result:
        totals, frames = np.zeros(2), np.zeros(2)
        for stretch in self.stretches:
            (example,) = self.trainer.examples([stretch], (BACKGROUND, "cry"))
            totals += np.bincount(example.classes, 10 ** (example.frames["energy_db"].astype(float) / 10), minlength=2)
            frames += np.bincount(example.classes, minlength=2)
        noise, cry = totals / np.maximum(frames, 1)
        return {"snr_db": 10 * math.log10(cry / noise - 1) if cry > noise > 0 else None}


Job = Fold | Likelihood | NoiseRatio
