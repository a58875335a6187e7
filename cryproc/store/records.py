"""One recording's rows of the cohort tables, kept as JSON columns until the tables take them in."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from cryproc.errors import DamagedError
from cryproc.models.chunked import Findings
from cryproc.store.files import Files
from cryproc.timeline import Segment

Record = dict[str, Any]


def columns(rows: Iterable[Mapping[str, Any]], names: Sequence[str]) -> dict[str, list[Any]]:
    """Rows as columns, with None for NaN, which JSON lacks."""
    rows = list(rows)
    return {
        name: [None if isinstance(value := row[name], float) and math.isnan(value) else value for row in rows]
        for name in names
    }


def write(files: Files, path: str, record: Record) -> None:
    files.write(path, json.dumps(record, separators=(",", ":")).encode())


def read_many(files: Files, paths: Sequence[str]) -> list[Record]:
    """The records; `DamagedError` names all that are missing or cut short."""
    records, damaged = [], []
    for path, data in zip(paths, files.read_many(paths), strict=True):
        try:
            records.append(from_json(data or b""))  # Several times as fast as `json` on numbers.
        except ValueError:
            damaged.append(path)
    if damaged:
        raise DamagedError(*damaged)
    return records


def write_findings(files: Files, path: str, findings: Findings) -> None:
    tables = {"segments": findings.segments, "expirations": findings.expirations}
    record = {
        name: None if rows is None else columns((row._asdict() for row in rows), Segment._fields)
        for name, rows in tables.items()
    }
    write(files, path, record)


def read_findings(files: Files, path: str) -> Findings:
    (record,) = read_many(files, [path])
    segments, expirations = (
        table and [Segment(*row) for row in zip(*(table[field] for field in Segment._fields), strict=True)]
        for table in (record["segments"], record["expirations"])
    )
    return Findings(segments, expirations)
