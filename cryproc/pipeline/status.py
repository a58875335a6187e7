"""What a store holds: what is done, what failed, and what the next run would redo."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from cryproc.io.cohort.records import version
from cryproc.io.failures import storage_errors
from cryproc.io.location import Location
from cryproc.pipeline import publish
from cryproc.pipeline.repair import find_damage, withdraw_damaged
from cryproc.pipeline.sources import decoded
from cryproc.pipeline.summary import listed
from cryproc.report.wording import duration
from cryproc.settings import Settings
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import FAILURES, LABELS, REMOVED, SOURCES, Ledger, section, writing
from cryproc.store.lock import claims
from cryproc.store.outputs import outputs


@dataclass(frozen=True)
class Status:
    """`exit_status` is 1 if damage was found, and 0 otherwise."""

    lines: list[str]
    exit_status: int


def status(store: str, *, verify: bool, settings: Settings) -> Status:
    """With `verify`, read everything, and mark what is damaged for the next run to redo."""
    files, damaged = Files(Location.parse(store, settings.store)), []
    layout.require(files)
    if verify:
        with writing(files) as ledger:
            if damaged := find_damage(ledger):
                withdraw_damaged(ledger, damaged)
    ledger = Ledger(files)
    sources, stored, failures, stale = (
        ledger.all(SOURCES),
        decoded(ledger),
        ledger.all(FAILURES),
        _stale(ledger, settings),
    )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    seconds: dict[str, float] = defaultdict(float)
    for name in sources:
        counts[name.site]["failed" if name in failures else "stale" if name in stale else "done"] += 1
        seconds[name.site] += stored.get(name, {}).get("duration_s", 0)
    lines = [
        f"{site}: {count['done']} done, {count['failed']} failed, {count['stale']} stale; {duration(seconds[site])}"
        for site, count in counts.items()
    ]
    details = {
        "Models": [
            f"{name.site}, {task}: {receipt['key']} ({receipt['origin']})"
            for task in ledger.scopes("models")
            for name, receipt in ledger.all(section("models", task)).items()
        ],
        "Failed": [f"{name}: {failure['cause']}" for name, failure in failures.items()],
        "Stale": [f"{name}: {why}" for name, why in stale.items() if name not in failures],
        "No longer in the input; results kept": [str(name) for name in sources if not sources[name]["in_input"]],
        "Removed": [str(name) for name in ledger.all(REMOVED)],
        "Damaged; the next run repairs it": damaged,
    }
    for title, entries in details.items():
        lines += [f"{title}:", *listed(entries)] if entries else []
    if any(claims(files).values()):
        lines.append("A run is writing to this store now.")
    elif not publish.is_current(ledger):
        lines.append("The tables and the report are out of date until a run finishes.")
    if verify and not damaged:
        lines.append("Verified: every stored output is whole.")
    return Status(lines, 1 if damaged else 0)


def _stale(ledger: Ledger, settings: Settings) -> dict[Name, str]:
    """Why each recording is not up to date, as far as can be told without a run's settings."""
    sources = {name: source for name, source in ledger.all(SOURCES).items() if source["in_input"]}
    annotated = {output.name for output in outputs(ledger, ["annotations"])}
    stale = {name: "not annotated yet" for name in sources if name not in annotated}
    for output in outputs(ledger):
        receipt = ledger.done(output.section, output.name)
        model = ledger.get(section("models", output.scope), Name(output.name.site, ""))
        if receipt is None:
            stale[output.name] = f"its {output.kind} are to be redone"
        elif output.kind == "annotations" and model and receipt["model"] != model["key"] and output.name in sources:
            stale[output.name] = f"annotated by {receipt['model']}, which is no longer the site's model"

    listings: dict[Location, dict[str, str]] = {}

    def current(path: str) -> str | None:
        location = Location(path, settings.input)
        if location.parent not in listings:
            try:
                listings[location.parent] = {entry.name: version(entry) for entry in location.parent.walk(deep=False)}
            except storage_errors(location):
                listings[location.parent] = {}
        return listings[location.parent].get(location.name)

    for name, source in sources.items():
        if (now := current(source["path"])) != source["version"]:
            stale[name] = "its audio has changed" if now else "its audio cannot be found from here"
        elif any(current(path) != then for path, then in (ledger.get(LABELS, name) or {}).get("versions", ())):
            stale[name] = "its labels have changed"
    return stale
