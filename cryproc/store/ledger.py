"""What a store holds: a receipt for each finished output, with the key of everything that shaped it.

A receipt is written after its output, and withdrawn before that output is replaced. The ledger is a numbered series
of files, each a list of changes; a run ends by folding them into one, so the next run reads a single file.
"""

import contextlib
import json
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from cryproc.errors import StoreError
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.lock import Lock

Receipt = dict[str, Any]
WITHDRAWN: Receipt = {"key": None}
"""Stands for an output that is stale or damaged, and whose files may still exist."""

SOURCES = "sources"
"""Each recording's address and the user's facts about it."""
LABELS = "labels"
FAILURES = "failures"
REMOVED = "removed"
REMOVED_INFANTS = "removed-infants"
"""Filed under `Name(site, infant)`."""
RECIPES = "recipes"
"""Trained models, filed under `Name(task, key of what was asked for)`."""
COHORT = "cohort"
"""Outputs of the whole store: `Name("", output)`."""

_FLUSH_S = 1.0
_WHOLE = ".whole.json"
_READ_ATTEMPTS = 5


def section(kind: str, scope: str) -> str:
    """The section for `features` of a feature set, or `annotations`, `measures`, `models` or `metrics` of a task.

    Those of the last two are filed under `Name(site, "")`.
    """
    return f"{kind}/{scope}"


class Ledger:
    """Receipts by section and name. It is safe to use from several threads; changing it needs the store's lock."""

    def __init__(self, files: Files, lock: Lock | None = None) -> None:
        self.files, self._lock = files, lock
        self._sections: dict[str, dict[Name, Receipt]] = defaultdict(dict)
        self._unsaved: list[tuple[str, str, str, Receipt | None]] = []
        self._saved_at = time.monotonic()
        self._mutex = threading.RLock()
        self._names = self._load()

    def get(self, section: str, name: Name) -> Receipt | None:
        return self._sections.get(section, {}).get(name)

    def done(self, section: str, name: Name) -> Receipt | None:
        """The receipt, unless there is none or it is withdrawn."""
        receipt = self.get(section, name)
        return receipt if receipt and receipt["key"] else None

    def all(self, section: str) -> Mapping[Name, Receipt]:
        with self._mutex:
            return dict(sorted(self._sections.get(section, {}).items()))

    def scopes(self, kind: str) -> list[str]:
        """The feature sets or tasks that have receipts of a kind."""
        with self._mutex:
            filled = [name.partition("/") for name, receipts in self._sections.items() if receipts]
        return sorted(scope for found, _, scope in filled if found == kind)

    def digest(self) -> str:
        """A key of every receipt but those of `COHORT`, which are made from the others."""
        names = sorted(name for name, receipts in self._sections.items() if receipts and name != COHORT)
        return layout.digest([(name, list(self.all(name).items())) for name in names])

    def put(self, section: str, name: Name, receipt: Receipt | None) -> None:
        """File a receipt, or drop one with None. It reaches the store at the next `flush`."""
        receipt = json.loads(json.dumps(receipt))
        with self._mutex:
            if self.get(section, name) != receipt:
                self._apply(section, name, receipt)
                self._unsaved.append((section, *name, receipt))

    def flush(self, *, lazily: bool = False) -> None:
        """Save the changes; `lazily`, only if the last save is some time ago."""
        with self._mutex:
            if self._unsaved and not (lazily and time.monotonic() - self._saved_at < _FLUSH_S):
                self._append(self._unsaved, ".json")

    def fold(self) -> None:
        """Replace the series by one file."""
        with self._mutex:
            if self._unsaved or len(self._names) > 1:
                self._append([(s, *name, r) for s in sorted(self._sections) for name, r in self.all(s).items()], _WHOLE)
                self.files.delete(self._names[:-1])
                del self._names[:-1]

    def _append(self, changes: list[Any], suffix: str) -> None:
        if self._lock is None:
            raise StoreError("the ledger was opened for reading")
        self._lock.check()
        number = int(self._names[-1].removeprefix(f"{layout.LEDGER}/").partition(".")[0]) + 1 if self._names else 0
        name = f"{layout.LEDGER}/{number:010d}{suffix}"
        self.files.write(name, json.dumps(changes, separators=(",", ":")).encode(), durable=True)
        self._names.append(name)
        self._unsaved, self._saved_at = [], time.monotonic()

    def _apply(self, section: str, name: Name, receipt: Receipt | None) -> None:
        if receipt is None:
            self._sections[section].pop(name, None)
        else:
            self._sections[section][name] = receipt

    def _load(self) -> list[str]:
        for _ in range(_READ_ATTEMPTS):  # A run may fold the series between the listing and the reading.
            names = [n for n in self.files.names(layout.LEDGER) if n.removeprefix(f"{layout.LEDGER}/")[:10].isdigit()]
            first = max((number for number, name in enumerate(names) if name.endswith(_WHOLE)), default=0)
            contents = self.files.read_many(names[first:])
            if None not in contents:
                break
        try:
            for content in contents:
                for section, site, recording, receipt in json.loads(content or b""):
                    self._apply(section, Name(site, recording), receipt)
        except (ValueError, TypeError) as error:
            raise StoreError(f"{self.files.root / layout.LEDGER} is damaged; restore it from a backup") from error
        return names


@contextlib.contextmanager
def writing(files: Files) -> Iterator[Ledger]:
    """Lock a store and open its ledger. Receipts filed before an error are saved if the store still answers."""
    with Lock(files) as lock:
        ledger = Ledger(files, lock)
        try:
            yield ledger
        except BaseException:
            with contextlib.suppress(StoreError):
                ledger.flush()
            raise
        ledger.fold()
