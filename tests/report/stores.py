"""Making and opening the stores of these tests."""

from cryproc.io.location import Location
from cryproc.pipeline.request import make_request
from cryproc.pipeline.run import execute
from cryproc.report.tallies import Tallies
from cryproc.store import tables
from cryproc.store.files import Files
from cryproc.store.ledger import Ledger
from cryproc.store.schema import TABLES
from tests.support.cohorts import QUICK

ODD_SITE = '"><script>alert(1)</script>'
ODD_NAME = "$x^{$ <img src=x>"
HISS = "_$s^{$"
"""Broken mathtext, with the underscore that hides a line from matplotlib's legends."""


def run(source, store, **options):
    execute(make_request(source, store, workers=0, config=QUICK, **options))
    return store


def opened(store):
    """The ledger, the tables by name, and their tallies."""
    files, tallies = Files(Location.parse(store)), Tallies()
    frames = {name: tables.read(files, name) for name in TABLES}
    tallies.add(tables.to_arrow(frames["segments"]), tables.to_arrow(frames["units"]))
    return Ledger(files), frames, tallies
