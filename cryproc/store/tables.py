"""The cohort tables, each as Parquet, CSV and a Zarr group.

A Parquet or CSV file is replaced in one step. The Zarr groups do not open while they are being replaced.
"""

import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from cryproc.errors import DamagedError
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.groups import ArraySpec, Group, encode_array
from cryproc.store.schema import FLAG, TABLES, TEXT, Table

ROW = "row"
_CHUNK_ROWS = 1 << 20
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
"""How a cell begins that a spreadsheet would run."""


def conform(rows: pd.DataFrame | Iterable[Mapping[str, Any]], table: Table) -> pd.DataFrame:
    """The declared columns, in order and with their types, and then any covariates."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    columns = {}
    for name, dtype, *_ in table.columns:
        values = frame[name] if name in frame else pd.Series(None, frame.index, object)
        columns[name] = values.astype(dtype).fillna("") if dtype == TEXT else values.astype(dtype)
    extra = {name: frame[name] for name in frame if name not in columns} if table.covariates else {}
    return pd.DataFrame(columns | extra).reset_index(drop=True)


def paths(name: str) -> tuple[str, str, str]:
    """A table's Parquet file, CSV file and Zarr group."""
    return f"{layout.TABLES}/{name}.parquet", f"{layout.TABLES}/{name}.csv", f"{layout.RESULTS}/{name}"


def read(files: Files, name: str) -> tuple[pd.DataFrame, Any]:
    """A table and the note that was written with it, from one request."""
    path = paths(name)[0]
    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(files.read(path) or b""), page_checksum_verification=True)
        return table.read().to_pandas(), json.loads(table.schema_arrow.metadata[b"cryproc"])
    except (pa.ArrowException, OSError, KeyError, TypeError):
        raise DamagedError(path) from None


def write(files: Files, frames: Mapping[str, pd.DataFrame], notes: Mapping[str, Any]) -> None:
    """Replace all the `TABLES` by conformed frames. `notes` are kept with the Parquet files of some."""
    for name in TABLES:
        parquet, csv, _ = paths(name)
        arrow = pa.Table.from_pandas(frames[name], preserve_index=False)
        noted = arrow.replace_schema_metadata(arrow.schema.metadata | {b"cryproc": json.dumps(notes.get(name))})
        pyarrow.parquet.write_table(noted, stream := io.BytesIO(), compression="zstd", write_page_checksum=True)
        files.write_many({parquet: stream.getvalue(), csv: to_csv(arrow)})
    root = Group(files, layout.RESULTS)
    root.delete(TABLES)
    root.commit_parent({name: _write_group(files, name, frames[name]) for name in TABLES})


def _write_group(files: Files, name: str, frame: pd.DataFrame) -> Group:
    table = TABLES[name]
    rows, specs = max(min(len(frame), _CHUNK_ROWS), 1), {}
    chunks: dict[str, bytes] = {}
    for column, (values, attributes) in variables(frame, table).items():
        if values.dtype.kind == "M":  # NaT is the least int64, which is how xarray stores it too.
            values = values.astype("datetime64[ms]").view(np.int64)
            attributes |= {"units": "milliseconds since 1970-01-01", "calendar": "proleptic_gregorian"}
        array = layout.safe(column)
        specs[array] = ArraySpec((ROW,), values.shape, values.dtype, rows, attributes)
        chunks |= encode_array(array, values, rows)
    group = Group(files, paths(name)[2])
    # As coordinates, text is spared the masking of `Dataset.where`, which fails on numpy's variable-width strings.
    text = " ".join(array for array, spec in specs.items() if spec.dtype.kind == "O")
    group.commit(specs, {"description": table.meaning, "coordinates": text}, chunks)
    return group


def variables(frame: pd.DataFrame, table: Table) -> dict[str, tuple[NDArray[Any], dict[str, str]]]:
    """Each column as a plain array, with its attributes. A flag with missing values becomes 0, 1 and NaN."""
    declared, found = {column.name: column for column in table.columns}, {}
    for name, values in frame.items():
        dtype = (float if values.hasnans else bool) if values.dtype == FLAG else None
        column = declared.get(str(name))
        attributes = {"long_name": column.meaning, "units": column.units} if column else {}
        found[str(name)] = values.to_numpy(dtype), {key: text for key, text in attributes.items() if text}
    return found


def to_csv(table: pa.Table | pd.DataFrame) -> bytes:
    """CSV in which text that looks like a formula has an apostrophe before it, so that spreadsheets keep it as text."""
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    columns = [_defused(column) if column.type in (pa.string(), pa.large_string()) else column for column in table]
    names = _defused(pa.array(table.column_names, pa.string())).to_pylist()
    plain = all(name.isidentifier() for name in names)
    options = pyarrow.csv.WriteOptions(quoting_header="none" if plain else "needed")
    pyarrow.csv.write_csv(pa.table(columns, names), stream := io.BytesIO(), options)
    return stream.getvalue()


def _defused(text: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    return pc.replace_substring_regex(text, _FORMULA, r"'\1")


def is_intact(files: Files, name: str) -> bool:
    _, csv, path = paths(name)
    try:
        Group(files, path).verify()
        if name not in Group(files, layout.RESULTS).arrays:
            return False
        return files.read(csv) == to_csv(read(files, name)[0])
    except DamagedError:
        return False
