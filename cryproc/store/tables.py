"""The cohort tables as Parquet files, written and read a group of rows at a time, so that any length fits."""

import contextlib
import io
import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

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
from cryproc.store.schema import FLAG, TEXT, Table

ROW = "row"
GROUP_ROWS = 1 << 17
"""In each row group but the last, and so in each Zarr chunk."""
_INDEX = b"cryproc.owners"
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
"""How a cell begins that a spreadsheet would run."""


class Owner(NamedTuple):
    """The annotation that a run of rows in `segments` or `units` comes from. The rows are in this order."""

    task: str
    site: str
    recording: str


class Run(NamedTuple):
    """An owner's rows, and the key of everything that shaped them."""

    key: str
    rows: int


def conform(rows: pd.DataFrame | Iterable[Mapping[str, Any]], table: Table) -> pd.DataFrame:
    """The declared columns, in order and with their types, and then any covariates."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    columns = {}
    for name, dtype, *_ in table.columns:
        values = frame[name] if name in frame else pd.Series(None, frame.index, object)
        columns[name] = values.astype(dtype).fillna("") if dtype == TEXT else values.astype(dtype)
    extra = {name: frame[name] for name in frame if name not in columns} if table.covariates else {}
    return pd.DataFrame(columns | extra).reset_index(drop=True)


def to_arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)


def path(name: str) -> str:
    return f"{layout.TABLES}/{name}.parquet"


def read(files: Files, name: str) -> pd.DataFrame:
    """A whole table, from one request."""
    with _checking(name):
        return _parquet(pa.BufferReader(files.read(path(name)) or b"")).read().to_pandas()


def write(files: Files, name: str, frame: pd.DataFrame) -> None:
    rows = to_arrow(frame)
    with writing(files, name, rows.schema) as writer:
        writer.append(rows)


@contextlib.contextmanager
def writing(files: Files, name: str, schema: pa.Schema, runs: Mapping[Owner, Run] | None = None) -> Iterator["Writer"]:
    """Replace a table in one step, when the block ends. `runs` says in order whose rows it is to hold."""
    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    options = {"compression": "zstd", "use_dictionary": repetitive, "write_page_checksum": True}
    with files.replacing(path(name)) as stream, pyarrow.parquet.ParquetWriter(stream, schema, **options) as parquet:
        yield (writer := Writer(parquet))
        writer.flush(writer.held.num_rows)
        if runs is not None:
            parquet.add_key_value_metadata({_INDEX: json.dumps(list(runs.items()))})


class Writer:
    """The file's bytes do not depend on the pieces in which the rows come."""

    def __init__(self, parquet: pyarrow.parquet.ParquetWriter) -> None:
        self._parquet, self.held = parquet, parquet.schema.empty_table()

    def append(self, rows: pa.Table) -> None:
        self.held = pa.concat_tables([self.held, rows])
        while self.held.num_rows >= GROUP_ROWS:
            self.flush(GROUP_ROWS)

    def flush(self, count: int) -> None:
        if count:
            self._parquet.write_table(self.held[:count].combine_chunks(), count)
            self.held = self.held[count:]


class Stored:
    """An open table, as a context manager. If its file is missing or damaged, using it raises `DamagedError`."""

    def __init__(self, files: Files, name: str) -> None:
        self.name = name
        self._stream = files.open(path(name)) or io.BytesIO()
        self._last: tuple[Any, pa.Table] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    @cached_property
    def runs(self) -> dict[Owner, Run]:
        with _checking(self.name):
            return {Owner(*owner): Run(*run) for owner, run in json.loads(self._file.metadata.metadata[_INDEX])}

    @property
    def rows(self) -> int:
        return self._file.metadata.num_rows

    def gaps(self, columns: Iterable[str]) -> set[str]:
        """Those of the columns that have a missing value."""
        with _checking(self.name):
            return {name for name, values in _columns(self._file.read(list(columns))) if values.null_count}

    def groups(self) -> Iterator[pa.Table]:
        """Each group of rows; an empty table has an empty one."""
        if not self._file.num_row_groups:
            yield self._file.schema_arrow.empty_table()
        yield from (self._group(number, None) for number in range(self._file.num_row_groups))

    def take(self, owners: Iterable[Owner], columns: Sequence[str] | None = None) -> pa.Table:
        """The rows of those owners that have any, in the table's order."""
        wanted: dict[int, list[NDArray[np.int64]]] = defaultdict(list)
        for start, stop in sorted(self._spans[owner] for owner in owners if owner in self._spans):
            while start < stop:
                number, first = divmod(start, self._group_rows)
                count = min(stop - start, self._group_rows - first)
                wanted[number].append(np.arange(first, first + count))
                start += count
        with _checking(self.name):
            none = self._file.schema_arrow.empty_table().select(columns or self._file.schema_arrow.names)
            # These are copies: a slice would keep its whole group in memory.
            pieces = [self._group(number, columns).take(np.concatenate(rows)) for number, rows in wanted.items()]
        return pa.concat_tables([none, *pieces])

    def _group(self, number: int, columns: Sequence[str] | None) -> pa.Table:
        if self._last is None or self._last[0] != (number, columns):
            with _checking(self.name):
                self._last = (number, columns), self._file.read_row_group(number, columns, use_threads=False)
        return self._last[1]

    @cached_property
    def _group_rows(self) -> int:
        return self._file.metadata.row_group(0).num_rows

    @cached_property
    def _spans(self) -> dict[Owner, tuple[int, int]]:
        edges = itertools.accumulate((run.rows for run in self.runs.values()), initial=0)
        return dict(zip(self.runs, itertools.pairwise(edges), strict=True))

    @cached_property
    def _file(self) -> pyarrow.parquet.ParquetFile:
        with _checking(self.name):
            return _parquet(self._stream)


def _parquet(source: Any) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)


def _columns(table: pa.Table) -> Iterator[tuple[str, pa.ChunkedArray]]:
    return zip(table.column_names, table.columns, strict=True)


@contextlib.contextmanager
def _checking(name: str) -> Iterator[None]:
    """pyarrow reports a failed checksum as `OSError`."""
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
        raise DamagedError(path(name)) from None


def variables(
    frame: pd.DataFrame, table: Table, gaps: Collection[str] = ()
) -> dict[str, tuple[NDArray[Any], dict[str, str]]]:
    """Each column as a plain array, with its attributes.

    A flag becomes 0, 1 and NaN if it has missing values here, or is among those with `gaps` in other rows.
    """
    declared, found = {column.name: column for column in table.columns}, {}
    for name, values in frame.items():
        dtype = (float if name in gaps or values.hasnans else bool) if values.dtype == FLAG else None
        column = declared.get(str(name))
        attributes = {"long_name": column.meaning, "units": column.units} if column else {}
        found[str(name)] = values.to_numpy(dtype), {key: text for key, text in attributes.items() if text}
    return found


def to_csv(table: pa.Table | pd.DataFrame, *, header: bool = True) -> bytes:
    """CSV in which text that looks like a formula has an apostrophe before it, so that spreadsheets keep it as text."""
    if isinstance(table, pd.DataFrame):
        table = to_arrow(table)
    columns = [_defused(column) if column.type in (pa.string(), pa.large_string()) else column for column in table]
    names = _defused(pa.array(table.column_names, pa.string())).to_pylist()
    plain = all(name.isidentifier() for name in names)
    options = pyarrow.csv.WriteOptions(include_header=header, quoting_header="none" if plain else "needed")
    pyarrow.csv.write_csv(pa.table(columns, names), stream := io.BytesIO(), options)
    return stream.getvalue()


def _defused(text: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    suspect = pc.any(pc.match_substring_regex(text.unique(), _FORMULA)).as_py()
    return pc.replace_substring_regex(text, _FORMULA, r"'\1") if suspect else text
