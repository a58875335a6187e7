"""Zarr 3 groups, written and read a chunk at a time.

Workers add chunks of their own, and the group's `zarr.json` goes last: until then the group does not open. The
format is written directly, because zarr-python spends dozens of requests and milliseconds on a small group, and
would read a missing chunk as fill values. The tests open every kind of group with zarr-python and xarray.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numcodecs import VLenUTF8, Zstd
from numpy.typing import NDArray

from cryproc.errors import DamagedError
from cryproc.store.files import Files

_METADATA = "zarr.json"
_LEVEL = 1
_CHUNKS_CACHED = 3
"""Of each array: a chunk and the neighbours that give it context."""


@dataclass(frozen=True)
class ArraySpec:
    """One array. Only its first dimension is chunked; `object` stands for text."""

    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunk_rows: int
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def metadata(self) -> dict[str, Any]:
        text = self.dtype.kind == "O"
        serialiser = {"name": "vlen-utf8" if text else "bytes", "configuration": {} if text else {"endian": "little"}}
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": self.shape,
            "data_type": "string" if text else self.dtype.name,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [self.chunk_rows, *self.shape[1:]]}},
            "chunk_key_encoding": {"name": "v2", "configuration": {"separator": "."}},
            "fill_value": "NaN" if self.dtype.kind == "f" else _fill(self.dtype),
            "codecs": [serialiser, {"name": "zstd", "configuration": {"level": _LEVEL, "checksum": True}}],
            "attributes": dict(self.attributes),
            "dimension_names": self.dimensions,
        }


def _fill(dtype: np.dtype[Any]) -> Any:
    return {"f": np.nan, "O": "", "b": False}.get(dtype.kind, 0)


def _chunk_name(array: str, index: int, dimensions: int) -> str:
    return f"{array}/{index}{'.0' * (dimensions - 1)}"


def encode_chunk(array: str, index: int, values: NDArray[Any], chunk_rows: int) -> dict[str, bytes]:
    """The file of one chunk, filled up to `chunk_rows` as Zarr demands."""
    if len(values) < chunk_rows:
        filler = np.full((chunk_rows - len(values), *values.shape[1:]), _fill(values.dtype), values.dtype)
        values = np.concatenate([values, filler])
    raw = VLenUTF8().encode(values) if values.dtype.kind == "O" else np.ascontiguousarray(values)
    return {_chunk_name(array, index, values.ndim): Zstd(_LEVEL, checksum=True).encode(raw)}


def encode_array(array: str, values: NDArray[Any], chunk_rows: int) -> dict[str, bytes]:
    """The files of all an array's chunks."""
    files: dict[str, bytes] = {}
    for index, start in enumerate(range(0, len(values), chunk_rows)):
        files |= encode_chunk(array, index, values[start : start + chunk_rows], chunk_rows)
    return files


class Group:
    """The group at `path` in a store."""

    def __init__(self, files: Files, path: str) -> None:
        self.files, self.path = files, path
        self._cache: dict[str, dict[int, NDArray[Any]]] = {}

    def put(self, chunks: Mapping[str, bytes]) -> None:
        self.files.add({f"{self.path}/{name}": data for name, data in chunks.items()})

    def commit(
        self, arrays: Mapping[str, ArraySpec], attributes: Mapping[str, Any], chunks: Mapping[str, bytes]
    ) -> None:
        """Write the remaining `chunks` and the arrays' metadata, then the marker that makes the group open."""
        members = {name: spec.metadata() for name, spec in arrays.items()}
        self.put({**chunks, **{f"{name}/{_METADATA}": json.dumps(member).encode() for name, member in members.items()}})
        self._mark(members, attributes)

    def commit_parent(self, children: Mapping[str, "Group"]) -> None:
        """Write the marker of a group of groups. xarray looks here for the metadata of them all."""
        members = {}
        for name, child in children.items():
            listed = child.metadata["consolidated_metadata"] | {"metadata": {}}
            members[name] = child.metadata | {"consolidated_metadata": listed}
            members |= {f"{name}/{array}": member for array, member in child.arrays.items()}
        self._mark(members, {})

    def _mark(self, members: Mapping[str, Any], attributes: Mapping[str, Any]) -> None:
        self.metadata = {
            "zarr_format": 3,
            "node_type": "group",
            "attributes": dict(attributes),
            "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": members},
        }
        self.files.write(f"{self.path}/{_METADATA}", json.dumps(self.metadata).encode())

    def delete(self, children: Iterable[str] = ()) -> None:
        """Markers go first, so that a group with chunks missing never opens."""
        self.files.delete(f"{self.path}/{folder}{_METADATA}" for folder in ("", *(f"{child}/" for child in children)))
        self.files.delete_folder(self.path)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        try:
            return json.loads(self.files.read(f"{self.path}/{_METADATA}") or b"")
        except ValueError:
            raise DamagedError(self.path) from None

    @property
    def attributes(self) -> dict[str, Any]:
        return self.metadata["attributes"]

    @property
    def arrays(self) -> dict[str, Any]:
        """The Zarr metadata of each array."""
        return self.metadata["consolidated_metadata"]["metadata"]

    def remember(self, array: str, index: int, values: NDArray[Any]) -> None:
        """Keep a chunk at hand, so that reading it costs no request."""
        cached = self._cache.setdefault(array, {})
        cached[index] = values
        if len(cached) > _CHUNKS_CACHED:
            del cached[next(iter(cached))]

    def read(self, arrays: Sequence[str], start: int = 0, stop: int | None = None) -> dict[str, NDArray[Any]]:
        """Rows `start` to `stop` of each array. A missing or damaged chunk raises `DamagedError`."""
        pieces: dict[str, list[NDArray[Any]]] = {array: [] for array in arrays}
        wanted = []
        for array in arrays:
            total, rows = self.arrays[array]["shape"][0], self._chunk_shape(array)[0]
            first, last = max(start, 0), total if stop is None else min(stop, total)
            pieces[array].append(np.empty((0, *self._chunk_shape(array)[1:]), self._dtype(array)))
            for index in range(first // rows, -(-last // rows) if last > first else 0):
                cut = slice(max(first - index * rows, 0), last - index * rows)
                wanted.append((array, index, cut, self._cache.get(array, {}).get(index)))
        fetched = iter(self.files.read_many(self._file(a, index) for a, index, _, chunk in wanted if chunk is None))
        for array, index, cut, chunk in wanted:
            if chunk is None:
                chunk = self._decode(array, next(fetched))
                self.remember(array, index, chunk)
            pieces[array].append(chunk[cut])
        return {array: np.concatenate(parts) for array, parts in pieces.items()}

    def verify(self) -> None:
        """Read every file of the group; raise `DamagedError` if one is missing or fails its checksum."""
        copies = self.files.read_many(f"{self.path}/{array}/{_METADATA}" for array in self.arrays)
        if copies != [json.dumps(member).encode() for member in self.arrays.values()]:
            raise DamagedError(self.path)
        for array, member in self.arrays.items():
            for index in range(-(-member["shape"][0] // self._chunk_shape(array)[0])):
                self._decode(array, self.files.read(self._file(array, index)))

    def _file(self, array: str, index: int) -> str:
        return f"{self.path}/{_chunk_name(array, index, len(self._chunk_shape(array)))}"

    def _chunk_shape(self, array: str) -> list[int]:
        return self.arrays[array]["chunk_grid"]["configuration"]["chunk_shape"]

    def _dtype(self, array: str) -> np.dtype[Any]:
        name = self.arrays[array]["data_type"]
        return np.dtype(object if name == "string" else name)

    def _decode(self, array: str, data: bytes | None) -> NDArray[Any]:
        dtype = self._dtype(array)
        try:
            raw = Zstd().decode(data or b"?")
            values = VLenUTF8().decode(raw) if dtype.kind == "O" else np.frombuffer(raw, dtype)
            return values.reshape(self._chunk_shape(array))
        except (RuntimeError, ValueError, MemoryError):
            raise DamagedError(self.path) from None
