"""What the experiments keep in a store: features, models, and the results of finished jobs.

The store's own ledger only gains: a recording that it did not know, and features that it lacked. All else lies in a
ledger of the experiments' own, so that nothing a run made is replaced.
"""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cryproc.errors import InputProblems
from cryproc.features.base import FeatureSet
from cryproc.io.cohort import Cohort, Recording
from cryproc.jobs.experiment import Job, Result
from cryproc.jobs.train import Refusal
from cryproc.pipeline import references, sources
from cryproc.pipeline.context import Run
from cryproc.pipeline.recordings import extract
from cryproc.pipeline.training import Order, carry_out
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name, digest
from cryproc.store.ledger import FAILURES, LABELS, REMOVED, SOURCES, Ledger, Receipt, section, writing
from cryproc.store.outputs import forget, is_intact, outputs, withdraw

_RESULTS = "results"


class Features(NamedTuple):
    """The `receipts` of one front end. The `shared` recordings' arrays are in the store, and the others' in `own`."""

    receipts: dict[Name, Receipt]
    shared: frozenset[Name]
    own: Files


class _Unsaved(Ledger):
    """For the input's names and labels, which must not be kept where `cryproc remove` would not know of them."""

    def flush(self, *, lazily: bool = False) -> None:
        """Nothing reaches the store."""


class Cache:
    """`run` holds the store's lock. `failures` gives the cause for each recording that cannot be decoded."""

    def __init__(self, run: Run, closing: contextlib.ExitStack) -> None:
        self.run, self._closing = run, closing
        self._opened: dict[str, Ledger] = {}
        self.ledger = self._open("trials")
        self.input = _Unsaved(Files(run.files.root / layout.EXPERIMENT_CACHE / "input"))
        self.failures: dict[Name, str] = {}
        self._features: dict[str, Features] = {}

    def labelled(self, cohort: Cohort, task: str) -> dict[Name, Recording]:
        """The recordings that label the task, without those that were removed. Raises `InputProblems`."""
        ledger, settings = self.input, self.run.settings.labels
        recordings = {name: one for name, one in sources.admit(self.run.ledger, cohort).items() if one.labels}
        problems = references.update_labels(ledger, recordings, settings)
        if problems := problems + references.name_problems(ledger, recordings, [task], settings):
            raise InputProblems(dict.fromkeys(problems))
        sources.register(ledger, recordings)
        return {
            name: recording
            for name, recording in recordings.items()
            if references.truth(references.label_files(ledger.get(LABELS, name)), task, settings) is not None
        }

    def features(self, front_end: FeatureSet, recordings: Mapping[Name, Recording], *, share: bool) -> Features:
        """Extract what is lacking. With `share`, it goes to the store, for runs to reuse, where it replaces nothing."""
        key = f"features-{digest(front_end.name, front_end.settings)}"
        if key not in self._features:
            store, own = self.run.ledger, self._open(key)
            receipts: dict[Name, Receipt] = {}
            for name in recordings:
                if store.get(SOURCES, name) is None:  # So that `cryproc remove` knows it.
                    store.put(SOURCES, name, self.input.get(SOURCES, name))
            shared = frozenset(name for name in recordings if self._fits(front_end, name, recordings[name], share))
            for ledger, names in ((store, shared), (own, recordings.keys() - shared)):
                receipts |= self._extract(ledger, front_end, {name: recordings[name] for name in sorted(names)})
            self._features[key] = Features(dict(sorted(receipts.items())), shared, own.files)
        return self._features[key]

    def results(self, step: str, jobs: Sequence[tuple[str, Job]]) -> list[Result]:
        """The result of each job, which runs unless one with its key has. That of a refused job is its `refusal`."""

        def receive(key: str, result: Result | Refusal) -> None:
            filed = {"refusal": result.reason} if isinstance(result, Refusal) else result
            self.ledger.put(_RESULTS, Name("", key), filed)

        new = {key: job for key, job in jobs if self.ledger.get(_RESULTS, Name("", key)) is None}
        orders = [Order("the cohort", job, partial(receive, key)) for key, job in new.items()]
        carry_out(replace(self.run, ledger=self.ledger), step, orders, light=False)
        return [self.ledger.get(_RESULTS, Name("", key)) or {} for key, _ in jobs]

    def withdraw_damaged(self, paths: Collection[str]) -> bool:
        """Have `features` extract again those at these paths that are damaged, and say whether there are any."""
        self._features.clear()
        found = False
        for ledger in (self.run.ledger, *self._opened.values()):
            named = [one for one in outputs(ledger, ["features"]) if one.group in paths]
            damaged = [one for one in named if ledger.done(one.section, one.name) and not is_intact(ledger, one)]
            withdraw(ledger, damaged)
            found |= bool(damaged)
        return found

    def _open(self, folder: str) -> Ledger:
        if folder not in self._opened:
            files = Files(self.run.files.root / layout.EXPERIMENT_CACHE / folder)
            self._opened[folder] = self._closing.enter_context(writing(files))
        return self._opened[folder]

    def _fits(self, front_end: FeatureSet, name: Name, recording: Recording, share: bool) -> bool:
        """Whether the store has these features, or may get them."""
        store, version = self.run.ledger, sources.version(recording)
        if receipt := store.done(section("features", front_end.name), name):
            return (receipt["version"], receipt["settings"]) == (version, digest(front_end.settings))
        return share and (store.get(SOURCES, name) or {})["version"] == version and not self.run.failed(name)

    def _extract(self, ledger: Ledger, front_end: FeatureSet, recordings: dict[Name, Recording]) -> dict[Name, Receipt]:
        if ledger is not self.run.ledger:
            for name in recordings:
                ledger.put(FAILURES, name, None)
        extract(replace(self.run, ledger=ledger, recordings=recordings), front_end)
        barred, receipts = {receipt["content"] for receipt in self.run.ledger.all(REMOVED).values()}, {}
        for name in recordings:
            if (receipt := ledger.done(section("features", front_end.name), name)) is None:
                self.failures[name] = (ledger.get(FAILURES, name) or {})["cause"]
            elif receipt["content"] in barred:
                forget(ledger, [name])
                self.run.note(f"{name} is a copy of a removed recording, and was left out")
            else:
                receipts[name] = receipt
        return receipts
