"""Making and opening the stores of these tests."""

from cryproc.io.location import Location
from cryproc.pipeline.request import make_request
from cryproc.pipeline.run import execute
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
    """The ledger, and the tables by name."""
    files = Files(Location.parse(store))
    return Ledger(files), {name: tables.read(files, name)[0] for name in TABLES}
