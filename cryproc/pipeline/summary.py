"""What a run tells its caller, and keeps under `runs/`."""

import importlib.metadata
import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from cryproc.metrics.frames import score_rows
from cryproc.pipeline.context import Run
from cryproc.pipeline.plan import Plan
from cryproc.pipeline.sources import decoded
from cryproc.report.wording import ORIGINS, duration
from cryproc.store import layout
from cryproc.store.layout import Name
from cryproc.store.ledger import FAILURES, Receipt, section
from cryproc.version import __version__

_LIBRARIES = ("av", "distributed", "hmmlearn", "numba", "numpy", "scipy", "soxr", "torch")
_MOST_LISTED = 20


class Failure(NamedTuple):
    site: str
    recording: str
    cause: str


@dataclass(frozen=True)
class RunSummary:
    """The outcome of a run. `record` is the content of its file under `runs/`."""

    record: dict[str, Any]

    @property
    def store(self) -> str:
        return self.record["request"]["out"]

    @property
    def failures(self) -> list[Failure]:
        return [Failure(**failure) for failure in self.record["failures"]]

    @property
    def exit_status(self) -> int:
        """0, or 3 if some recordings failed."""
        return 3 if self.failures else 0

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        """The closing summary."""
        counts, failures = self.record["counts"], self.failures
        computed = ", ".join(f"{step} {count}" for step, count in counts["computed"].items()) or "nothing new"
        lines = [
            f"{counts['ok']} of {counts['recordings']} recordings done, {duration(counts['audio_s'])} of audio, "
            f"in {duration(self.record['seconds']['total'])} (computed: {computed})."
        ]
        lines += listed([_describe(site) for site in self.record["sites"]])
        if failures:
            lines += [f"{len(failures)} failed:", *listed([f"{f.site}/{f.recording}: {f.cause}" for f in failures])]
        lines += [f"Note: {note.rstrip('.')}." for note in self.record["notes"]]
        places = {"labels": f"{layout.ANNOTATIONS}/", "tables": f"{layout.TABLES}/", "report": layout.REPORT}
        return [*lines, f"Results are in {self.store}", *(f"  {what}: {where}" for what, where in places.items())]


def listed(lines: list[str]) -> list[str]:
    """The lines, indented, and cut short if they are many."""
    more = [f"... and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return [f"  {line}" for line in (*lines[:_MOST_LISTED], *more)]


def _describe(site: dict[str, Any]) -> str:
    model = site["model"]
    refused = model["origin"] != "labels" and not model.get("self_training", {}).get("kept", True)
    origin = ORIGINS[model["origin"]] + (", left as it was by self-training" if refused else "")
    scores = "".join(
        f"; F1 ({evaluation}) " + ", ".join(f"{label} {f1:.3f}" for label, f1 in by_label.items())
        for evaluation, by_label in site["f1"].items()
        if by_label
    )
    found = f"{site['segments']} segments, {duration(site['found_s'])}"
    return f"{site['site']}, {site['task']}: {found}; {model['method']} model, {origin}{scores}"


def summarise(run: Run, plans: list[Plan], run_id: str, started: datetime) -> RunSummary:
    ledger, stored, finished = run.ledger, decoded(run.ledger), datetime.now(UTC)
    failures = [
        Failure(*name, failure["cause"])._asdict()
        for name, failure in ledger.all(FAILURES).items()
        if name in run.recordings
    ]
    counts = {
        "recordings": len(run.recordings),
        "ok": len(run.recordings) - len(failures),
        "failed": len(failures),
        "audio_s": round(sum(stored[name]["duration_s"] for name in run.recordings if name in stored), 3),
        "computed": dict(run.done),
    }
    versions = {"cryproc": __version__, "python": platform.python_version()}
    record = {
        "run": run_id,
        "started": started.isoformat(timespec="seconds"),
        "request": run.request.model_dump(mode="json"),
        "versions": versions | {library: importlib.metadata.version(library) for library in _LIBRARIES},
        "counts": counts,
        "seconds": run.seconds | {"total": round((finished - started).total_seconds(), 3)},
        "sites": [site for plan in plans for site in _sites(run, plan.task)],
        "failures": failures,
        "notes": run.notes,
    }
    return RunSummary(record)


def _sites(run: Run, task: str) -> list[dict[str, Any]]:
    sites: dict[str, dict[str, Any]] = {}
    for name, annotation in run.ledger.all(section("annotations", task)).items():
        if name in run.recordings and annotation["key"]:
            if name.site not in sites:
                model, metrics = (run.ledger.get(section(k, task), Name(name.site, "")) for k in ("models", "metrics"))
                sites[name.site] = {"task": task, "site": name.site, "model": model, "f1": _f1(metrics)}
                sites[name.site] |= {"segments": 0, "found_s": 0}
            for total in ("segments", "found_s"):
                sites[name.site][total] += annotation[total]
    return list(sites.values())


def _f1(metrics: Receipt | None) -> dict[str, dict[str, float]]:
    if metrics is None:
        return {}
    scores = {}
    for evaluation in sorted({counts[0] for counts in metrics["counts"]}):
        total = np.sum([counts[3] for counts in metrics["counts"] if counts[0] == evaluation], axis=0)
        rows = score_rows(total[None], metrics["classes"])
        scores[evaluation] = {row["label"]: row["f1"] for row in rows if row["label"] != "all" and row["f1"] >= 0}
    return scores
