"""Writing outside the store, where the user's own files may lie."""

import contextlib
import json
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from cryproc.errors import CryprocError, UsageError
from cryproc.io.failures import storage_errors
from cryproc.io.location import Location
from cryproc.store import layout

_NOTICE = "Audio cut from recordings by cryproc. While this file is here, no run takes the clips for recordings."


@contextlib.contextmanager
def _reporting(location: Location) -> Iterator[None]:
    try:
        yield
    except storage_errors(location) as error:
        raise CryprocError(f"cannot write {location}: {getattr(error, 'strerror', None) or error}") from error


def put(target: Location, data: bytes) -> None:
    """Create or replace a file in one step."""
    with _reporting(target):
        if target.is_s3:
            target.fs.pipe_file(target.path, data)
            return
        path = Path(target.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def put_new(folder: Location, files: Mapping[str, bytes]) -> None:
    """Write files by their relative names. If one would replace a file with other content, none is written."""
    with _reporting(folder):
        if folder.stat():
            raise UsageError(f"{folder} is a file, not a folder; choose another --out")
        present = {name for name in files if (folder / name).stat()}
        taken = [name for name in sorted(present) if (folder / name).read() != files[name]]
    if taken:
        more = f" and {len(taken) - 1} more files" if len(taken) > 1 else ""
        raise UsageError(f"{folder / taken[0]}{more} would be overwritten; choose another --out, or delete the old")
    for name, data in files.items():
        if name not in present:
            put(folder / name, data)


def claim_for_clips(folder: Location) -> None:
    """Mark an empty folder so that runs pass it over, as they do a store. Clips would otherwise be counted again."""
    with _reporting(folder):
        if folder.stat() or any(folder.walk(hidden=False)):
            raise UsageError(f"{folder} is not empty; choose another --out")
    put(folder / layout.MARKER, json.dumps({"notice": _NOTICE}).encode())
