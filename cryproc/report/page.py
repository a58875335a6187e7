"""`report.html`: one file that needs no script and makes no request.

Every run writes it, so it is drawn as inline SVG, without matplotlib. The same store gives the same bytes.
"""

from collections.abc import Mapping
from pathlib import Path

import jinja2
import pandas as pd

from cryproc.report import charts, colours, examples, listings
from cryproc.report.tallies import Tallies
from cryproc.store.ledger import Ledger
from cryproc.version import __version__


def render(ledger: Ledger, frames: Mapping[str, pd.DataFrame], tallies: Tallies) -> bytes:
    """The page. `frames` are the tables that `tallies` does not cover. Damaged features raise `DamagedError`."""
    recordings, tasks = frames["recordings"], ledger.scopes("annotations")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        optimized=False,  # Optimising costs more than it saves in one rendering.
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        version=__version__,
        colours=colours,
        totals=listings.totals(recordings, tallies, tasks),
        sites=listings.sites(ledger, recordings, frames["sites"]),
        failures=listings.failures(recordings),
        day=charts.hours_of_day(frames["hours"]),
        distributions=charts.distributions(tallies),
        accuracy=listings.accuracy(frames["metrics"]),
        evaluations=set(frames["metrics"]["evaluation"]),
        ungrouped=listings.ungrouped_sites(frames["metrics"]),
        confusions=listings.confusions(frames["confusion"]),
        models=listings.models(ledger, set(recordings["site"])),
        flags=listings.flags(recordings),
        examples=examples.choose(ledger),
    )
    return page.encode()
