"""The copies of each Parquet table as a CSV file and a Zarr group.

A CSV file is replaced in one step. The Zarr groups do not open while they are being replaced.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cryproc.errors import DamagedError
from cryproc.store import layout, tables
from cryproc.store.files import Files
from cryproc.store.groups import ArraySpec, Group, encode_chunk
from cryproc.store.schema import FLAG, TABLES


def csv_path(name: str) -> str:
    return f"{layout.TABLES}/{name}.csv"


def group_path(name: str) -> str:
    return f"{layout.RESULTS}/{name}"


def write(files: Files) -> None:
    """Replace the copies of all the tables."""
    root = Group(files, layout.RESULTS)
    root.delete(TABLES)
    with ThreadPoolExecutor(len(TABLES) if files.root.is_s3 else 2) as pool:
        root.commit_parent(dict(zip(TABLES, pool.map(partial(_copy, files), TABLES), strict=True)))


def _copy(files: Files, name: str) -> Group:
    table, group = TABLES[name], Group(files, group_path(name))
    specs: dict[str, ArraySpec] = {}
    total = 0
    with tables.Stored(files, name) as stored, files.replacing(csv_path(name)) as csv, ThreadPoolExecutor(1) as pool:
        gaps = stored.gaps(column.name for column in table.columns if column.dtype == FLAG)
        for index, rows in enumerate(stored.groups()):
            text = pool.submit(tables.to_csv, rows, header=not index)
            chunks: dict[str, bytes] = {}
            for array, values, attributes in _arrays(rows, name, gaps):
                spec = specs.setdefault(array, ArraySpec((tables.ROW,), (), values.dtype, len(rows) or 1, attributes))
                chunks |= encode_chunk(array, index, values, spec.chunk_rows) if len(rows) else {}
            group.put(chunks)
            csv.write(text.result())
            total += len(rows)
    # As coordinates, text is spared the masking of `Dataset.where`, which fails on numpy's variable-width strings.
    coordinates = " ".join(array for array, spec in specs.items() if spec.dtype.kind == "O")
    whole = {array: replace(spec, shape=(total,)) for array, spec in specs.items()}
    group.commit(whole, {"description": table.meaning, "coordinates": coordinates}, {})
    return group


def _arrays(rows: pa.Table, name: str, gaps: set[str]) -> list[tuple[str, NDArray[Any], dict[str, str]]]:
    arrays = []
    for column, (values, attributes) in tables.variables(rows.to_pandas(use_threads=False), TABLES[name], gaps).items():
        if values.dtype.kind == "M":  # NaT is the least int64, which is how xarray stores it too.
            values = values.astype("datetime64[ms]").view(np.int64)
            attributes |= {"units": "milliseconds since 1970-01-01", "calendar": "proleptic_gregorian"}
        arrays.append((layout.safe(column), values, attributes))
    return arrays


def is_intact(files: Files, name: str) -> bool:
    """Whether a table and both its copies are whole."""
    try:
        Group(files, group_path(name)).verify()
        if name not in Group(files, layout.RESULTS).arrays or (csv := files.open(csv_path(name))) is None:
            return False
        with csv, tables.Stored(files, name) as stored:
            texts = (tables.to_csv(rows, header=not index) for index, rows in enumerate(stored.groups()))
            return all(csv.read(len(text)) == text for text in texts) and not csv.read(1)
    except DamagedError:
        return False
