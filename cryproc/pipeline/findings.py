"""The `segments` and `units` tables, built some recordings at a time. Rows that are still current are copied."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cryproc.errors import DamagedError
from cryproc.store import layout, records, schema, tables
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import Ledger
from cryproc.store.outputs import current_measures, outputs
from cryproc.store.tables import Owner, Run, Stored
from cryproc.timeline import Segment

NAMES = ("segments", "units")
_SCHEMAS = {name: tables.to_arrow(tables.conform([], schema.TABLES[name])).schema for name in NAMES}
_OWNERS_AT_ONCE = 2000
_DIGITS = 4

Columns = dict[str, Any]


class _Source(NamedTuple):
    """An annotation with segments. `rows` is its count in each table, and `position` its recording's row."""

    owner: Owner
    key: str
    model: str
    rows: Mapping[str, int]
    measured: bool
    position: int


def write(ledger: Ledger, recordings: pd.DataFrame) -> Iterator[dict[str, pa.Table]]:
    """Replace both tables, yielding their rows as they are written. Damaged records raise one `DamagedError`."""
    files, sources = ledger.files, _sources(ledger, recordings)
    damaged: list[str] = []
    recorded = tables.to_arrow(recordings[["site", "recording", "infant", "start_time"]])
    with contextlib.ExitStack() as stack:
        runs = {name: {source.owner: Run(source.key, source.rows[name]) for source in sources} for name in NAMES}
        writers = {name: stack.enter_context(tables.writing(files, name, _SCHEMAS[name], runs[name])) for name in NAMES}
        old = {name: stack.enter_context(Stored(files, name)) for name in NAMES}
        for batch in _batches(sources):
            try:
                found = _gather(files, old, batch)
            except DamagedError as damage:
                damaged += damage.args
                continue
            rows = {name: _complete(name, found[name], batch, recorded) for name in NAMES}
            for name in NAMES:
                writers[name].append(rows[name])
            yield rows
        if damaged:
            raise DamagedError(*damaged)


def _sources(ledger: Ledger, recordings: pd.DataFrame) -> list[_Source]:
    names = zip(recordings["site"].tolist(), recordings["recording"].tolist(), strict=True)
    positions, sources = {name: position for position, name in enumerate(names)}, []
    for output in outputs(ledger, ["annotations"]):
        annotation = ledger.done(output.section, output.name)
        if annotation and annotation["segments"]:
            measures = current_measures(ledger, output.scope, output.name)
            key = layout.digest(annotation["key"], measures and measures["key"])
            rows = {"segments": annotation["segments"], "units": measures["units"] if measures else 0}
            owner = Owner(output.scope, *output.name)
            sources.append(_Source(owner, key, annotation["model"], rows, bool(measures), positions[output.name]))
    return sources


def _batches(sources: Sequence[_Source]) -> Iterator[list[_Source]]:
    costs = np.cumsum([sum(source.rows.values()) / tables.GROUP_ROWS + 1 / _OWNERS_AT_ONCE for source in sources])
    for _, batch in itertools.groupby(zip(costs.astype(int), sources, strict=True), lambda pair: pair[0]):
        yield [source for _, source in batch]


def _gather(files: Files, old: Mapping[str, Stored], batch: list[_Source]) -> dict[str, pa.Table]:
    """The columns of each table that come from the records, in the batch's order."""
    kept: list[_Source] = []
    pieces: dict[str, list[pa.Table]] = {name: [] for name in NAMES}
    with contextlib.suppress(DamagedError):  # Or never written: either way, the records have it all.
        current = [s for s in batch if all(old[name].runs.get(s.owner) == (s.key, s.rows[name]) for name in NAMES)]
        copied = {name: old[name].take([s.owner for s in current], _recorded(name).names) for name in NAMES}
        # The type of text follows the version of pandas that wrote it.
        pieces, kept = {name: [copied[name].cast(_recorded(name))] for name in NAMES}, current
    taken = {source.owner for source in kept}
    if fresh := [source for source in batch if source.owner not in taken]:
        for name, columns in _read(files, fresh).items():
            pieces[name].append(pa.table(columns, schema=_recorded(name)))
    found = {name: pa.concat_tables(pieces[name]) for name in NAMES}
    if kept and fresh:
        place = {source.owner: number for number, source in enumerate(batch)}
        for name in NAMES:
            order = np.repeat([place[s.owner] for s in kept + fresh], [s.rows[name] for s in kept + fresh])
            found[name] = found[name].take(np.argsort(order, kind="stable"))
    return found


def _recorded(name: str) -> pa.Schema:
    """The columns of a table that do not follow from the ledger or from other columns."""
    following = {*Owner._fields, "infant", "model", "start_time", "duration_s", "pause_before_s"}
    following |= {"segment"} if name == "segments" else set()
    return pa.schema([field for field in _SCHEMAS[name] if field.name not in following])


def _read(files: Files, sources: list[_Source]) -> dict[str, Columns]:
    """The recorded columns of each table. `DamagedError` names the records that do not match their receipts."""
    measured = [source for source in sources if source.measured]
    found = _records(files, layout.segment_record, sources)
    measures = _records(files, layout.measure_record, measured)
    damaged: set[str] = set()

    def column(among: list[tuple[_Source, str, records.Record]], name: str, *keys: str) -> pa.Array:
        values: list[Any] = []
        for source, path, record in among:
            own = record.get(keys[0], {}).get(keys[1]) if keys[1:] else record.get(keys[0])
            if own is None or len(own) != source.rows[name]:
                damaged.add(path)
            values += own or ()
        return pa.array(values, _SCHEMAS[name].field(keys[-1]).type)

    segments = {field: column(found, "segments", "segments", field) for field in Segment._fields}
    units = {field: column(measures, "units", "units", field) for field in _recorded("units").names}
    medians_hz = column(measures, "segments", "f0_median_hz")
    if damaged:
        raise DamagedError(*sorted(damaged))
    has_f0 = np.repeat([source.measured for source in sources], [source.rows["segments"] for source in sources])
    segments["f0_median_hz"] = medians_hz.take(pa.array(np.cumsum(has_f0) - 1, mask=~has_f0))
    return {"segments": segments, "units": units}


def _records(
    files: Files, path: Callable[[str, Name], str], sources: list[_Source]
) -> list[tuple[_Source, str, records.Record]]:
    paths = [path(source.owner.task, Name(*source.owner[1:])) for source in sources]
    return list(zip(sources, paths, records.read_many(files, paths), strict=True))


def _complete(name: str, found: pa.Table, batch: list[_Source], recorded: pa.Table) -> pa.Table:
    """Add the columns that follow from others, or from the ledger."""
    counts = np.array([source.rows[name] for source in batch])
    source = np.repeat(np.arange(len(batch)), counts)
    number = np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
    own = recorded.take([each.position for each in batch])
    own = own.append_column("task", [[each.owner.task for each in batch]])
    own = own.append_column("model", [[each.model for each in batch]]).take(source)
    start_s, end_s = found["start_s"].to_numpy(), found["end_s"].to_numpy()
    columns: Columns = {
        **{column: own[column] for column in own.column_names},
        "segment": number,
        "start_time": pc.add(own["start_time"], (start_s * 1000).round().astype("timedelta64[ms]")),
        "duration_s": (end_s - start_s).round(_DIGITS),
        "pause_before_s": pa.array((start_s - np.roll(end_s, 1)).round(_DIGITS), mask=number == 0),
        **{column: found[column] for column in found.column_names},
    }
    return pa.table({column: columns[column] for column in _SCHEMAS[name].names}, schema=_SCHEMAS[name])
