"""The files behind each receipt of a recording: finding, checking and erasing them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cryproc.errors import DamagedError
from cryproc.io.labels.lab import format_lab
from cryproc.store import layout, records
from cryproc.store.groups import Group
from cryproc.store.layout import Name
from cryproc.store.ledger import FAILURES, LABELS, SOURCES, WITHDRAWN, Ledger, Receipt, section
from cryproc.tasks import TASKS
from cryproc.timeline import Segment

KINDS = ("features", "annotations", "measures")
_FEATURE_SETS = ("cry", "coro", "prolongations")


class Output(NamedTuple):
    """One of the `KINDS` of output, for a feature set or task, of one recording."""

    kind: str
    scope: str
    name: Name

    @property
    def section(self) -> str:
        return section(self.kind, self.scope)

    @property
    def group(self) -> str:
        path = {"features": layout.features, "annotations": layout.scores, "measures": layout.contour}[self.kind]
        return path(self.scope, self.name)

    @property
    def files(self) -> list[str]:
        paths = {"annotations": [layout.annotation, layout.segment_record], "measures": [layout.measure_record]}
        return [path(self.scope, self.name) for path in paths.get(self.kind, [])]


def outputs(ledger: Ledger, kinds: Iterable[str] = KINDS) -> Iterator[Output]:
    """Every output that has a receipt, withdrawn or not."""
    for kind in kinds:
        for scope in ledger.scopes(kind):
            yield from (Output(kind, scope, name) for name in ledger.all(section(kind, scope)))


def stored_segments(ledger: Ledger, task: str, name: Name) -> list[Segment]:
    """Those of a recording's current annotation; none if it has none."""
    if not (ledger.done(section("annotations", task), name) or {}).get("segments"):
        return []
    return records.read_findings(ledger.files, layout.segment_record(task, name)).segments


def current_measures(ledger: Ledger, task: str, name: Name) -> Receipt | None:
    """The receipt of a recording's measures, if they are of its current annotation. A stopped run leaves others."""
    annotation, measures = (ledger.done(section(kind, task), name) for kind in ("annotations", "measures"))
    return measures if annotation and measures and measures["annotation"] == annotation["key"] else None


def withdraw(ledger: Ledger, stale: Iterable[Output]) -> None:
    for output in stale:
        ledger.put(output.section, output.name, WITHDRAWN)
    ledger.flush()


def erase(ledger: Ledger, stale: Iterable[Output]) -> None:
    """Withdraw the receipts, delete the files, and only then forget them, so that a kill leaves nothing behind."""
    stale = list(stale)
    if not stale:
        return
    withdraw(ledger, stale)
    for output in stale:
        ledger.files.delete(output.files)
        Group(ledger.files, output.group).delete()
        ledger.put(output.section, output.name, None)


def forget(ledger: Ledger, names: Iterable[Name]) -> None:
    """Erase every trace of these recordings, also what a killed run wrote without a receipt."""
    names = list(names)
    scopes = {"features": _FEATURE_SETS, "annotations": TASKS, "measures": TASKS}
    erase(ledger, (Output(kind, scope, name) for name in names for kind in KINDS for scope in scopes[kind]))
    for name in names:
        for kept in (FAILURES, LABELS, SOURCES):
            ledger.put(kept, name, None)


def is_intact(ledger: Ledger, output: Output) -> bool:
    """Read all of an output, and check it against its checksums and its receipt."""
    files = ledger.files
    try:
        Group(files, output.group).verify()
        if output.kind == "annotations":
            return files.read(output.files[0]) == format_lab(stored_segments(ledger, output.scope, output.name))
        records.read_many(files, output.files)
    except DamagedError:
        return False
    return True
