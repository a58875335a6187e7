"""Rebuild the cohort tables and the report, when anything behind them has changed. One process does this."""

from cryproc.store import layout
from cryproc.store.layout import Name
from cryproc.store.ledger import COHORT, Ledger
from cryproc.store.schema import TABLES
from cryproc.version import __version__

PUBLISHED = Name("", "tables")
MODULES = ("cryproc.pipeline.findings", "cryproc.report.page")
"""The slowest of those that `publish` imports."""


def is_current(ledger: Ledger) -> bool:
    receipt = ledger.get(COHORT, PUBLISHED)
    return receipt is not None and receipt["key"] == _key(ledger) and receipt["files"] == _written(ledger)


def publish(ledger: Ledger) -> None:
    # pandas takes a while to load, and a run with nothing new does not need it.
    from cryproc.pipeline import findings, rows
    from cryproc.report.page import render
    from cryproc.report.tallies import Tallies
    from cryproc.store import mirrors, tables
    from cryproc.summaries.stored import summarise

    ledger.put(COHORT, PUBLISHED, None)
    ledger.flush()
    files, frames, tallies = ledger.files, {"recordings": rows.recordings(ledger)}, Tallies()
    for found in findings.write(ledger, frames["recordings"]):
        tallies.add(**found)
    frames["metrics"], frames["confusion"] = rows.accuracy(ledger)
    frames |= summarise(files, frames["recordings"])
    for name, frame in frames.items():
        tables.write(files, name, frame)
    mirrors.write(files)
    files.write(layout.REPORT, render(ledger, frames, tallies))
    ledger.put(COHORT, PUBLISHED, {"key": _key(ledger), "files": _written(ledger)})


def _key(ledger: Ledger) -> str:
    return layout.digest(ledger.digest(), __version__)


def _written(ledger: Ledger) -> str:
    """Changes when a file of the tables or the report is deleted. What users add beside the tables does not count."""
    files = ledger.files
    ours = [name for name in files.names(layout.TABLES) if name.split("/")[1].partition(".")[0] in TABLES]
    return layout.digest(ours, files.names(layout.RESULTS), (files.root / layout.REPORT).stat() is not None)
