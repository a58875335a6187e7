"""Whole-file reads and writes under a store's root. A reader never sees part of a file."""

import contextlib
import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from cryproc.errors import StoreError
from cryproc.io.failures import storage_errors
from cryproc.io.location import Location

SCRATCH = ".partial"
"""Where a disk store's files are written before they are renamed into place."""
_REQUESTS_AT_ONCE = 10
"""The size of botocore's connection pool."""
_KEYS_PER_DELETE = 1000
_T = TypeVar("_T")
_R = TypeVar("_R")


@dataclass(frozen=True)
class Files:
    """The files under `root`, by relative name. Every failure is a `StoreError`."""

    root: Location

    def read(self, name: str) -> bytes | None:
        """The content, or None if there is no such file."""
        with self._reporting("read"), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return (self.root / name).read()
        return None

    def read_many(self, names: Iterable[str]) -> list[bytes | None]:
        return self._each(self.read, list(names))

    def write(self, name: str, data: bytes, *, durable: bool = False) -> None:
        """Replace a file. `durable` waits for the disk, for what cannot be recomputed after a power cut."""
        target = self.root / name
        with self._reporting("write to"):
            if target.is_s3:
                target.fs.pipe_file(target.path, data)
                return
            partial = f"{self.root.path}/{SCRATCH}/{uuid.uuid4().hex}"
            with _in_folder(lambda: open(partial, "wb"), partial) as stream:
                stream.write(data)
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            _in_folder(lambda: os.replace(partial, target.path), target.path)

    def write_many(self, files: Mapping[str, bytes]) -> None:
        self._each(lambda name: self.write(name, files[name]), list(files))

    def names(self, folder: str) -> list[str]:
        """Every file under a folder, sorted, named from the root."""
        with self._reporting("list"):
            return sorted(f"{folder}/{entry.name}" for entry in (self.root / folder).walk())

    def delete(self, names: Iterable[str]) -> None:
        """Delete those of the files that exist."""
        paths = [(self.root / name).path for name in names]
        with self._reporting("delete from"):
            if self.root.is_s3:
                self._delete_objects(paths)
                return
            for path in paths:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)

    def delete_folder(self, folder: str) -> None:
        if self.root.is_s3:
            self.delete(self.names(folder))
            return
        with self._reporting("delete from"), contextlib.suppress(FileNotFoundError):
            shutil.rmtree((self.root / folder).path)

    def _delete_objects(self, paths: list[str]) -> None:
        """s3fs's own `rm` would take brackets in a name for a pattern, and passes over refusals."""
        for first in range(0, len(paths), _KEYS_PER_DELETE):
            keys = [{"Key": path.partition("/")[2]} for path in paths[first : first + _KEYS_PER_DELETE]]
            bucket = self.root.path.partition("/")[0]
            answer = self.root.fs.call_s3("delete_objects", Bucket=bucket, Delete={"Objects": keys, "Quiet": True})
            for refusal in answer.get("Errors", ()):
                raise PermissionError(f"{refusal['Key']}: {refusal['Message']}")

    def _each(self, action: Callable[[_T], _R], items: list[_T]) -> list[_R]:
        if not self.root.is_s3 or len(items) < 2:
            return [action(item) for item in items]
        pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            return list(pool.map(action, items))
        finally:
            pool.shutdown(cancel_futures=True)

    @contextlib.contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except storage_errors(self.root) as error:
            full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            advice = ". Free some space and run again: finished work is kept" if full else ""
            raise StoreError(f"cannot {verb} the store {self.root}: {error}{advice}") from error


def _in_folder(action: Callable[[], _R], path: str) -> _R:
    """Do something that creates `path`, making its folder if need be."""
    try:
        return action()
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return action()
