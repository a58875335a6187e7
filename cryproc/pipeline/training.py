"""Give each site its model.

Where a method bundles a model, each site self-trains it and then fine-tunes it on any labels. Otherwise a site with
labels trains on them, and one without self-trains a model pooled from the other sites' labels.

A model is trained again when its labels or settings change, or on request; new unlabelled recordings never retrain it.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cryproc.errors import CryprocError, TrainingError, UsageError
from cryproc.execution.executor import Crashed
from cryproc.jobs.train import Adapt, Fit, Reference, Refusal, Runnable, Stretch, Trainer, run_job
from cryproc.pipeline.context import Run
from cryproc.pipeline.plan import Plan, needs_labels
from cryproc.pipeline.references import references
from cryproc.pipeline.sampling import labelled_sample, unlabelled_sample
from cryproc.pipeline.stages import by_site
from cryproc.settings.training import TrainingSettings
from cryproc.store import layout
from cryproc.store.layout import Name, digest
from cryproc.store.ledger import RECIPES, Receipt, section
from cryproc.store.models import MANIFEST, WEIGHTS, read_kept
from cryproc.tasks import BACKGROUND, TASKS

_POOL_FACTOR = 4
"""Self-training picks its sample from this many times as much audio."""
_LIGHT_S = 120
_ALL_SITES = "all sites"


@dataclass(frozen=True)
class Order:
    """A training job for a site, and what to do with its result."""

    site: str
    job: Runnable
    receive: Callable[[Any], None]


def carry_out(run: Run, step: str, orders: Sequence[Order], *, light: bool) -> None:
    finished: set[int] = set()

    def train(some: list[Order]) -> None:
        waiting = {id(order.job): order for order in some if id(order) not in finished}
        for job, result in run.executor.map(run_job, [order.job for order in waiting.values()], light=light):
            order = waiting[id(job)]
            if isinstance(result, Crashed):
                raise CryprocError(f"{step} for {order.site} crashed its worker ({result.reason})")
            order.receive(result)
            finished.add(id(order))
            run.ledger.flush()
            run.count(step)
            run.progress.advance(step, 1)

    run.step(step, len(orders), by_site(step, orders, lambda order: order.site, train))


def classes_of(task: str, labelled: Sequence[Reference]) -> tuple[str, ...]:
    """The background, the task's labels, and any other names in the references."""
    named = sorted({label.label for reference in labelled for label in reference.labels})
    return tuple(dict.fromkeys([BACKGROUND, *TASKS[task].labels, *named]))


def adaptation_pool(heard: Mapping[Name, Receipt], training: TrainingSettings) -> tuple[list[Stretch], int]:
    """A random sample of a site's features, and how many of its stretches self-training takes."""
    pool = unlabelled_sample(heard, minutes=_POOL_FACTOR * training.unlabelled_minutes, seed=training.seed)
    pool_minutes = sum((stretch.stop - stretch.start) * heard[stretch.name]["hop_s"] for stretch in pool) / 60
    return pool, max(round(len(pool) * training.unlabelled_minutes / pool_minutes), 1)


class Training:
    """The models of one task. `features` are the usable recordings, and `labelled` each site's references."""

    def __init__(self, run: Run, plan: Plan) -> None:
        self.run, self.plan = run, plan
        self.trainer = Trainer(run.files, run.settings, plan.task, plan.method, plan.features.name)
        wanted = digest(plan.features.settings)
        receipts = run.ledger.all(section("features", plan.features.name))
        self.features = {name: receipt for name, receipt in receipts.items() if receipt.get("settings") == wanted}
        self.sites = sorted({name.site for name in self.features if name in run.recordings})
        self.labelled: dict[str, list[Reference]] = {}
        for reference in references(run.ledger, self.features, plan.task, run.settings.labels):
            self.labelled.setdefault(reference.name.site, []).append(reference)
        self.light = sum(receipt["duration_s"] for receipt in self.features.values()) < _LIGHT_S
        self._common = plan.method, plan.section.for_training(), wanted, run.settings.training.seed
        self._starts: dict[str, Receipt] = {}
        self._kept = set(run.files.names(layout.kept_model("").rstrip("/")))

    def choose(self) -> dict[str, Receipt]:
        """Each site's model, trained if need be. A receipt has its id as `key`, its `origin`, and how it came about."""
        if self.plan.given:
            if not self._is_kept(self.plan.given.id):
                self.plan.given.keep(self.run.files)
            chosen = {site: {"key": self.plan.given.id, "origin": "given"} for site in self.sites}
        else:
            if self.plan.bundled:
                self._starts = self._adapt(self.sites, self._bundled())
            own = self._fit({site: self.labelled[site] for site in self.sites if site in self.labelled}, "labels")
            refusals = [f"{site}: {receipt['refusal']}" for site, receipt in own.items() if "refusal" in receipt]
            chosen = self._starts | {site: receipt for site, receipt in own.items() if "refusal" not in receipt}
            if others := [site for site in self.sites if site not in chosen]:
                chosen |= self._adapt(others, self._pooled_model(refusals))
            for refusal in refusals:
                kind = "bundled" if self.plan.bundled else "pooled"
                self.run.note(f"The {kind} {self.plan.task} model stands in for that of {refusal}")
        self._publish(chosen)
        return chosen

    def bundled_id(self) -> str | None:
        """The bundled model, copied to the store for workers to load."""
        bundled = self.plan.bundled
        if bundled and not self._is_kept(bundled.id):
            self._kept |= {f"{layout.kept_model(bundled.keep(self.run.files))}/{name}" for name in (MANIFEST, WEIGHTS)}
        return bundled.id if bundled else None

    def fit_job(self, labelled: Sequence[Reference], classes: tuple[str, ...]) -> Fit:
        training = self.run.settings.training
        sample = labelled_sample(labelled, self.features, minutes=training.labelled_minutes, seed=training.seed)
        marks = sorted({mark for reference in labelled for mark in self.marks(reference)})
        return Fit(self.trainer, classes, sample, self._start(labelled).get("key"), marks)

    def marks(self, reference: Reference) -> tuple[str, str]:
        """Digests that recognise a recording and its infant, without naming them."""
        return self.features[reference.name]["content"], digest(reference.name.site, reference.infant)

    def key(self, labelled: Sequence[Reference]) -> str:
        """Changes with anything that shapes a model trained on these references."""
        seen = [(self.features[r.name]["content"], r.infant, r.labels, r.spans) for r in labelled]
        return digest(self._common, self.run.settings.training.labelled_minutes, self._start(labelled).get("key"), seen)

    def _is_kept(self, model_id: str) -> bool:
        return all(f"{layout.kept_model(model_id)}/{name}" in self._kept for name in (MANIFEST, WEIGHTS))

    def _recipe(self, key: str) -> Receipt | None:
        receipt = self.run.ledger.done(RECIPES, Name(self.plan.task, key))
        return receipt if receipt and ("refusal" in receipt or self._is_kept(receipt["key"])) else None

    def _file(self, key: str, receipt: Receipt) -> None:
        self._kept |= {f"{layout.kept_model(receipt['key'])}/{name}" for name in (MANIFEST, WEIGHTS)}
        self.run.ledger.put(RECIPES, Name(self.plan.task, key), receipt)

    def _fit(self, wanted: Mapping[str, Sequence[Reference]], origin: str) -> dict[str, Receipt]:
        def order(site: str, key: str) -> Order:
            def receive(result: str | Refusal) -> None:
                if isinstance(result, Refusal):
                    self._file(key, {"key": "refused", "refusal": result.reason})
                else:
                    start = self._start(wanted[site])
                    heard = [*start.get("recordings", ()), *(reference.name for reference in wanted[site])]
                    self._file(key, start | {"key": result, "recordings": heard})

            return Order(site, self.fit_job(wanted[site], classes_of(self.plan.task, wanted[site])), receive)

        keys = {site: self.key(labelled) for site, labelled in wanted.items()}
        orders = [order(site, key) for site, key in keys.items() if self.run.request.retrain or not self._recipe(key)]
        carry_out(self.run, f"train {self.plan.task}", orders, light=self.light)
        return {site: (self._recipe(key) or {}) | {"origin": origin} for site, key in keys.items()}

    def _bundled(self) -> Receipt:
        key = digest(self._common, "bundled")  # A new release's model waits for --retrain.
        if self.run.request.retrain or not self._recipe(key):
            self._file(key, {"key": self.bundled_id(), "recordings": []})
        return (self._recipe(key) or {}) | {"origin": "bundled"}

    def _pooled_model(self, refusals: list[str]) -> Receipt:
        if not self.labelled:
            raise UsageError(needs_labels(self.plan))
        pooled = self._fit({_ALL_SITES: self._pooled}, "pooled")[_ALL_SITES]
        if "refusal" in pooled:
            raise TrainingError("\n".join(refusals or [f"{', '.join(self.labelled)}: {pooled['refusal']}"]))
        return pooled

    def _start(self, labelled: Sequence[Reference]) -> Receipt:
        """The model that training on one site's labels begins with; empty where the method bundles none."""
        return self._starts.get(labelled[0].name.site, {}) if labelled else {}

    @property
    def _pooled(self) -> list[Reference]:
        return [reference for site in sorted(self.labelled) for reference in self.labelled[site]]

    def _adapt(self, sites: list[str], base: Receipt) -> dict[str, Receipt]:
        run, training = self.run, self.run.settings.training
        if not (run.request.adapt and self.plan.model_type.adapts):
            return dict.fromkeys(sites, base)
        heard: dict[str, dict[Name, Receipt]] = {site: {} for site in sites}
        for name, receipt in self.features.items():
            heard.get(name.site, {})[name] = receipt
        start = base["origin"] if base["origin"] == "bundled" else base["key"]
        sizes = training.unlabelled_minutes, training.least_unlabelled_minutes
        keys, orders = {site: digest(self._common, site, start, sizes) for site in sites}, []
        for site, key in keys.items():
            current = self._recipe(key)
            enough = sum(r["duration_s"] for r in heard[site].values()) >= 60 * training.least_unlabelled_minutes
            if current and not run.request.retrain:
                if enough and "self_training" not in current:
                    run.note(f"{site} now has enough audio to self-train on; --retrain does that and annotates afresh")
            elif enough:
                orders.append(self._adapt_order(site, key, heard[site], base, current))
            else:
                self._file(key, base)
        carry_out(run, f"self-train {self.plan.task}", orders, light=self.light)
        return {site: self._recipe(key) or base for site, key in keys.items()}

    def _adapt_order(
        self, site: str, key: str, heard: Mapping[Name, Receipt], base: Receipt, current: Receipt | None
    ) -> Order:
        pool, wanted = adaptation_pool(heard, self.run.settings.training)
        labelled = self.fit_job(self._pooled, ()).stretches if base["origin"] == "pooled" else []
        rival = current if current and current["origin"] == "self-trained" else None

        def receive(result: tuple[str | None, dict[str, Any], list[Name]] | Refusal) -> None:
            model_id, record, names = (None, {"reason": result.reason}, []) if isinstance(result, Refusal) else result
            adapted = {"key": model_id, "origin": "self-trained", "recordings": [*base["recordings"], *names]}
            decision = {"self_training": record | {"kept": model_id is not None, "base": base["key"]}}
            self._file(key, (adapted if model_id else rival or base) | decision)

        job = Adapt(self.trainer, base["key"], rival["key"] if rival else None, pool, wanted, labelled)
        return Order(site, job, receive)

    def _publish(self, chosen: Mapping[str, Receipt]) -> None:
        """Record each site's model and, unless it was given, copy it to where `--model` finds it."""
        files, task = self.run.files, self.plan.task
        present = set(files.names(f"models/{task}"))
        for site, receipt in chosen.items():
            entry = {key: value for key, value in receipt.items() if key != "recordings"} | {"method": self.plan.method}
            folder, name = layout.site_model(task, site), Name(site, "")
            whole = all(f"{folder}/{file}" in present for file in (MANIFEST, WEIGHTS))
            if not self.plan.given and (self.run.ledger.get(section("models", task), name) != entry or not whole):
                self.run.ledger.put(section("models", task), name, None)
                self.run.ledger.flush()
                read_kept(files, receipt["key"]).write(files, folder)
                files.write(f"{folder}/training.json", json.dumps(entry, indent=1, sort_keys=True).encode())
            self.run.ledger.put(section("models", task), name, entry)
