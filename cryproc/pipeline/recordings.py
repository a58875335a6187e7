"""The three steps that every recording goes through: features, annotation and measures. Each skips what is current."""

from collections.abc import Mapping

from cryproc.features.base import FeatureSet
from cryproc.io.cohort.records import version
from cryproc.jobs.annotate import Annotate
from cryproc.jobs.extract import Extract
from cryproc.jobs.measure import Measure
from cryproc.pipeline.context import Run
from cryproc.pipeline.fanout import Demand, fan_out
from cryproc.pipeline.plan import Plan
from cryproc.store import layout
from cryproc.store.layout import digest
from cryproc.store.ledger import WITHDRAWN, section

_LIGHT_BYTES = 128 << 20
"""A file below this size is decoded before a cluster would have started."""


def extract(run: Run, features: FeatureSet) -> None:
    ledger, filed, settings_key = run.ledger, section("features", features.name), digest(features.settings)
    demands = []
    for name, recording in run.recordings.items():
        key, receipt = digest(version(recording), settings_key), ledger.get(filed, name)
        if (receipt is None or receipt["key"] != key) and not run.failed(name):
            ledger.put(filed, name, WITHDRAWN)
            work = Extract(run.files, run.settings, name, bool(receipt), recording.audio, recording.size, features)
            demands.append(Demand(work, filed, {"key": key, "version": version(recording), "settings": settings_key}))
    # Several files always go to workers, where one that crashes the decoder cannot take the others with it.
    light = len(demands) == 1 and run.recordings[demands[0].work.name].size < _LIGHT_BYTES
    fan_out(run, "features", demands, light=light)


def annotate(run: Run, plan: Plan, models: Mapping[str, str]) -> None:
    """`models` holds the id of each site's model."""
    ledger, filed = run.ledger, section("annotations", plan.task)
    scoring, decoding = digest(plan.section.for_training(), run.settings.training.seed), plan.section.for_decoding()
    written = run.files.sizes(f"{layout.ANNOTATIONS}/{plan.task}")
    demands = []
    for name, recording in run.recordings.items():
        features = ledger.done(section("features", plan.features.name), name)
        if features is None or run.failed(name):
            continue
        scores = digest(features["content"], models[name.site], scoring)
        key, receipt = digest(scores, decoding), ledger.get(filed, name) or {}
        size = written.get(layout.annotation(plan.task, name))  # A power cut can leave an empty file.
        if receipt.get("key") != key or size is None or (not size and receipt["segments"]):
            scored = receipt.get("scores") == scores
            ledger.put(filed, name, WITHDRAWN | ({"scores": scores} if scored else {}))
            grid = features["frames"], features["hop_s"], features["duration_s"]
            common = run.files, run.settings, name, bool(receipt)
            work = Annotate(*common, plan.task, models[name.site], plan.features.name, *grid, scored)
            fields = {"key": key, "scores": scores, "model": models[name.site], "version": version(recording)}
            fields |= {"feature_set": plan.features.name, "content": features["content"]}
            demands.append(Demand(work, filed, fields))
    fan_out(run, f"annotate {plan.task}", demands)


def measure(run: Run, plan: Plan) -> None:
    ledger, filed = run.ledger, section("measures", plan.task)
    settings_key = digest(run.settings.measures.model_dump(mode="json"))
    demands = []
    for name, recording in run.recordings.items():
        annotation = ledger.done(section("annotations", plan.task), name)
        features = ledger.done(section("features", plan.features.name), name)
        if not (annotation and annotation["segments"] and features) or run.failed(name):
            continue
        key, receipt = digest(annotation["key"], settings_key), ledger.get(filed, name)
        if receipt is None or receipt["key"] != key:
            ledger.put(filed, name, WITHDRAWN)
            work = Measure(
                run.files, run.settings, name, bool(receipt), recording.audio, plan.task, features["duration_s"]
            )
            demands.append(Demand(work, filed, {"key": key, "annotation": annotation["key"]}))
    fan_out(run, f"measure {plan.task}", demands)
