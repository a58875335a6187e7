"""Rebuild the cohort tables and the report, when anything behind them has changed. One process does this."""

from cryproc.store import layout
from cryproc.store.layout import Name
from cryproc.store.ledger import COHORT, Ledger
from cryproc.store.schema import SUMMARIES, TABLES
from cryproc.version import __version__

PUBLISHED = Name("", "tables")


def is_current(ledger: Ledger) -> bool:
    receipt = ledger.get(COHORT, PUBLISHED)
    return receipt is not None and receipt["key"] == _key(ledger) and receipt["files"] == _written(ledger)


def publish(ledger: Ledger) -> None:
    from cryproc.pipeline import rows  # pandas takes a while to load, and a run with nothing new does not need it.
    from cryproc.report.page import render
    from cryproc.store import tables
    from cryproc.summaries.crying import Crying, counted
    from cryproc.summaries.totals import Totals

    ledger.put(COHORT, PUBLISHED, None)
    ledger.flush()
    frames = {"recordings": rows.recordings(ledger)}
    frames["segments"], frames["units"], keys = rows.findings(ledger, frames["recordings"])
    frames["metrics"], frames["confusion"] = rows.accuracy(ledger)
    totals = Totals(Crying(counted(frames["recordings"]), frames["segments"], frames["units"]))
    frames |= {name: totals.table(name) for name in SUMMARIES}
    tables.write(ledger.files, frames, {"segments": keys, "units": keys})
    ledger.files.write(layout.REPORT, render(ledger, frames))
    ledger.put(COHORT, PUBLISHED, {"key": _key(ledger), "files": _written(ledger)})


def _key(ledger: Ledger) -> str:
    return layout.digest(ledger.digest(), __version__)


def _written(ledger: Ledger) -> str:
    """Changes when a file of the tables or the report is deleted. What users add beside the tables does not count."""
    files = ledger.files
    ours = [name for name in files.names(layout.TABLES) if name.split("/")[1].partition(".")[0] in TABLES]
    return layout.digest(ours, files.names(layout.RESULTS), (files.root / layout.REPORT).stat() is not None)
