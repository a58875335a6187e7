"""A store's summary tables, worked out some sites at a time from a few columns of its segments and units."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cryproc.store import tables
from cryproc.store.files import Files
from cryproc.store.schema import SUMMARIES
from cryproc.store.tables import Owner, Stored
from cryproc.summaries.crying import OWNER, UNIT_VALUES, Crying, counted
from cryproc.summaries.totals import Totals


def summarise(files: Files, recordings: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables of `SUMMARIES`. No row of them spans two sites, so memory follows the largest site."""
    recordings = counted(recordings).reset_index(drop=True)
    owners = [Owner(*names) for names in recordings[list(Owner._fields)].to_numpy()]
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in SUMMARIES}
    with Stored(files, "segments") as segments, Stored(files, "units") as units:
        sizes = pd.Series(_counts(segments, owners), dtype=np.int64).groupby(recordings["site"], sort=False).sum()
        blocks = recordings["site"].map(sizes.cumsum() // tables.GROUP_ROWS)
        for block in [block for _, block in recordings.groupby(blocks)] or [recordings]:
            own = [owners[position] for position in block.index]
            totals = Totals(Crying(block, _rows(segments, own), _rows(units, own, UNIT_VALUES)))
            for name in SUMMARIES:
                parts[name].append(totals.table(name))
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}


def _counts(stored: Stored, owners: Sequence[Owner]) -> list[int]:
    return [stored.runs[owner].rows if owner in stored.runs else 0 for owner in owners]


def _rows(stored: Stored, owners: Sequence[Owner], values: Sequence[str] = ()) -> pd.DataFrame:
    order = sorted(range(len(owners)), key=owners.__getitem__)
    positions = np.repeat(np.array(order, np.int64), _counts(stored, sorted(owners)))
    return stored.take(owners, ["start_s", "end_s", *values]).to_pandas().assign(**{OWNER: positions})
