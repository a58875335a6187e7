"""Reads and writes under a store's root."""

import contextlib
import errno
import io
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, BinaryIO, TypeVar

from cryproc.errors import StoreError, UnavailableError
from cryproc.io.failures import may_pass, reason, storage_errors
from cryproc.io.location import REQUESTS_AT_ONCE, Location
from cryproc.store.uploads import Uploads

SCRATCH = ".partial"
"""Where a disk store's files are written before they are renamed into place."""
_KEYS_PER_DELETE = 1000
_R = TypeVar("_R")


@dataclass(frozen=True)
class Files:
    """The files under `root`, by relative name. Every failure is a `StoreError`."""

    root: Location
    _uploads: Uploads | None = field(default=None, compare=False, repr=False)

    @contextlib.contextmanager
    def in_background(self) -> Iterator["Files"]:
        """The same files, for one thread. Writes to S3 return at once, and are over when the block is.

        Reading a file waits for its write; listing and deleting do not.
        """
        if self._uploads or not self.root.is_s3:
            yield self
            return
        with Uploads() as uploads:
            yield replace(self, _uploads=uploads)

    def read(self, name: str) -> bytes | None:
        """The content, or None if there is no such file."""
        if self._uploads:
            self._uploads.wait_for(name)
        with self.reporting("read"), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return (self.root / name).read()
        return None

    def read_many(self, names: Iterable[str]) -> list[bytes | None]:
        names = list(names)
        if not self.root.is_s3 or len(names) < 2:
            return [self.read(name) for name in names]
        pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        try:
            return list(pool.map(self.read, names))
        finally:
            pool.shutdown(cancel_futures=True)

    def open(self, name: str) -> "Stream | None":
        """A file to read in pieces, or None if there is no such file."""
        with self.reporting("read"), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return Stream((self.root / name).open(), self.reporting)
        return None

    def write(self, name: str, data: bytes, *, durable: bool = False) -> None:
        """Replace a file in one step, after everything that was given to `add`.

        `durable` waits for the disk, for what cannot be recomputed after a power cut.
        """
        if self._uploads:
            self._uploads.start(name, partial(self._put, name, data), follows=True)
        elif self.root.is_s3:
            self._put(name, data)
        else:
            with self.reporting("write to"), self._replacing_on_disk(name) as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())

    def add(self, contents: Mapping[str, bytes]) -> None:
        """Write files that nobody reads until a later `write` vouches for them, so they need no renaming."""
        with self.in_background() as files:
            for name, data in contents.items():
                if files._uploads:
                    files._uploads.start(name, partial(self._put, name, data), follows=False)
                else:
                    self._overwrite(f"{self.root.path}/{name}", data)

    @contextlib.contextmanager
    def replacing(self, name: str) -> Iterator["Stream"]:
        """A file to write in pieces. It takes the old one's place in one step, if the block ends without an error."""
        target = self.root / name
        with contextlib.ExitStack() as stack:
            with self.reporting("write to"):
                file = stack.enter_context(_replacing_on_s3(target) if target.is_s3 else self._replacing_on_disk(name))
            yield Stream(file, self.reporting)
            with self.reporting("write to"):
                stack.close()

    def names(self, folder: str) -> list[str]:
        """Every file under a folder, sorted, named from the root."""
        return sorted(self.sizes(folder))

    def sizes(self, folder: str) -> dict[str, int]:
        """The same files, with the bytes in each."""
        with self.reporting("list"):
            return {f"{folder}/{entry.name}": entry.size for entry in (self.root / folder).walk()}

    def delete(self, names: Iterable[str]) -> None:
        """Delete those of the files that exist."""
        paths = [(self.root / name).path for name in names]
        with self.reporting("delete from"):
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
        with self.reporting("delete from"), contextlib.suppress(FileNotFoundError):
            shutil.rmtree((self.root / folder).path)

    def _delete_objects(self, paths: list[str]) -> None:
        """s3fs's own `rm` would take brackets in a name for a pattern, and passes over refusals."""
        for first in range(0, len(paths), _KEYS_PER_DELETE):
            keys = [{"Key": path.partition("/")[2]} for path in paths[first : first + _KEYS_PER_DELETE]]
            bucket = self.root.path.partition("/")[0]
            answer = self.root.fs.call_s3("delete_objects", Bucket=bucket, Delete={"Objects": keys, "Quiet": True})
            for refusal in answer.get("Errors", ()):
                raise PermissionError(f"{refusal['Key']}: {refusal['Message']}")

    def _put(self, name: str, data: bytes) -> None:
        with self.reporting("write to"):
            self.root.fs.pipe_file((self.root / name).path, data)

    def _overwrite(self, path: str, data: bytes) -> None:
        """The file is not emptied first: a job that runs twice writes the same bytes, and must spoil nothing."""
        with self.reporting("write to"):
            descriptor = _in_folder(lambda: os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), path)
            with open(descriptor, "wb") as file:
                file.write(data)
                if os.fstat(descriptor).st_size > len(data):
                    file.truncate()

    @contextlib.contextmanager
    def _replacing_on_disk(self, name: str) -> Iterator[BinaryIO]:
        path, scratch = f"{self.root.path}/{name}", f"{self.root.path}/{SCRATCH}/{uuid.uuid4().hex}"
        file = _in_folder(lambda: open(scratch, "wb"), scratch)  # noqa: SIM115
        try:
            yield file
            file.close()
            _in_folder(lambda: os.replace(scratch, path), path)
        except BaseException:
            for step in (file.close, partial(os.unlink, scratch)):
                with contextlib.suppress(OSError):
                    step()
            raise

    @contextlib.contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        """Turn a failure of the storage within the block into a `StoreError`."""
        try:
            yield
        except storage_errors(self.root) as error:
            full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            advice = ". Free some space and run again: finished work is kept" if full else ""
            kind = UnavailableError if may_pass(self.root, error) else StoreError
            raise kind(f"cannot {verb} the store {self.root}: {reason(error)}{advice}") from error


class Stream(io.RawIOBase):
    """An open file of a store. It fails with `StoreError`, which a parser's own `OSError` cannot be mistaken for."""

    def __init__(self, file: BinaryIO, reporting: Callable[[str], contextlib.AbstractContextManager[None]]) -> None:
        self._file, self.reporting = file, reporting

    def readable(self) -> bool:
        return self._file.readable()

    def writable(self) -> bool:
        return self._file.writable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def read(self, count: int = -1) -> bytes:
        with self.reporting("read"):
            return self._file.read(count)

    def write(self, data: Any) -> int:
        with self.reporting("write to"):
            return self._file.write(data)

    def close(self) -> None:
        if not self._file.closed and self._file.readable():  # One that is written is closed by `replacing`.
            self._file.close()


@contextlib.contextmanager
def _replacing_on_s3(target: Location) -> Iterator[BinaryIO]:
    """Closing an s3fs file publishes it, even after an error or when it is collected."""
    file = target.fs.open(target.path, "wb")
    try:
        yield file
        file.close()
    except BaseException:
        file.closed = True
        with contextlib.suppress(*storage_errors(target)):
            file.discard()
        raise


def _in_folder(action: Callable[[], _R], path: str) -> _R:
    """Do something that creates `path`, making its folder if need be."""
    try:
        return action()
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return action()
