"""An address on a disk or on S3. It travels to workers, so it never holds a key."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO, NamedTuple, cast

from cryproc.errors import UsageError
from cryproc.io.read_ahead import ReadAhead
from cryproc.settings.s3 import S3Settings

REQUESTS_AT_ONCE = 24
_S3 = "s3://"
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)(://|::)")
_HIDDEN = re.compile(
    r"\..*|__macosx|\$recycle\.bin|system volume information|lost\+found|@eadir|#recycle|#snapshot|thumbs\.db",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    """A file found by a listing. `name` is relative, with slashes; `stamp` changes when the content does."""

    name: str
    size: int
    stamp: str


@dataclass(frozen=True)
class Location:
    """An absolute path or an `s3://` address. Names are taken literally: nothing is ever globbed."""

    url: str
    s3: S3Settings | None = None

    @classmethod
    def parse(cls, address: str | os.PathLike[str], s3: S3Settings | None = None) -> "Location":
        """Check an address that a user typed. The messages do not repeat it, as it may hold a key."""
        text = os.fspath(address)
        if not text:
            raise UsageError("an address is empty")
        if text.startswith(_S3):
            if re.search(r"^s3://[^/]*[:@]|\?.*(key|secret|token|signature|credential)[^=]*=", text, re.IGNORECASE):
                raise UsageError("keys do not belong in an s3:// address; set AWS_ACCESS_KEY_ID or use an AWS profile")
            if not text.removeprefix(_S3).strip("/"):
                raise UsageError("an s3:// address needs a bucket")
            return cls(text.rstrip("/"), s3)
        if re.match(r"s3:", text, re.IGNORECASE):  # `pathlib` drops one of the slashes.
            raise UsageError("an address on S3 begins with s3:// and is given as text, not as a path object")
        if scheme := _SCHEME.match(text):
            raise UsageError(f"{scheme[0]} addresses are not supported; give a path or an s3:// address")
        return cls(Path(os.path.normpath(Path(text).expanduser().absolute())).as_posix(), s3)

    def __str__(self) -> str:
        return self.url

    def __truediv__(self, name: str) -> "Location":
        return replace(self, url=f"{self.url.rstrip('/')}/{name}")

    @property
    def is_s3(self) -> bool:
        return self.url.startswith(_S3)

    @property
    def path(self) -> str:
        """The address as `fs` takes it."""
        return self.url.removeprefix(_S3)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        return replace(self, url=posixpath.dirname(self.url))

    @property
    def storage_options(self) -> dict[str, Any]:
        """Options for s3fs, which may hold keys."""
        s3 = self.s3 or S3Settings()
        options: dict[str, Any] = {
            "use_listings_cache": False,  # It would hide what other processes write.
            "max_concurrency": 1,  # With more, every read asks for the size first.
            "config_kwargs": {
                "max_pool_connections": 2 * REQUESTS_AT_ONCE,
                "parameter_validation": False,
                "retries": {"mode": "legacy"},  # It waits some seconds in all, and the standard mode a tenth of one.
            },
        }
        for variable in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
            if not (s3.endpoint_url or re.match(r"https?://|$", os.environ.get(variable, ""), re.IGNORECASE)):
                raise UsageError(f"{variable} must begin with https:// or http://")
        if s3.endpoint_url:
            options["endpoint_url"] = s3.endpoint_url
        if s3.profile:
            options["profile"] = s3.profile
        if s3.key_variables:
            for option, suffix in (("key", "ACCESS_KEY_ID"), ("secret", "SECRET_ACCESS_KEY")):
                options[option] = os.environ.get(f"{s3.key_variables}_{suffix}")
                if not options[option]:
                    raise UsageError(f"the environment lacks the {suffix} variable that key_variables asks for")
        return options

    @property
    def fs(self) -> Any:
        """The fsspec file system, which fsspec caches per process."""
        import fsspec

        if not self.is_s3:
            return fsspec.filesystem("file")
        fs = fsspec.filesystem("s3", **self.storage_options)
        fs.retries = 2  # Squared for a read, and times botocore's: with 5, a silent service is awaited half an hour.
        return fs

    def open(self) -> BinaryIO:
        """The file, for reading."""
        if self.is_s3:
            file = self.fs.open(self.path, "rb", cache_type="none")
            return cast(BinaryIO, ReadAhead(partial(_fetch, file), file.size))
        return Path(self.path).open("rb")

    def read(self) -> bytes:
        return self.fs.cat_file(self.path) if self.is_s3 else Path(self.path).read_bytes()

    def stat(self) -> Entry | None:
        """The file at this address, or None for a folder or nothing at all."""
        if not self.is_s3:
            return _disk_entry(self.name, Path(self.path).stat()) if Path(self.path).is_file() else None
        try:
            found = self.fs.info(self.path)
        except FileNotFoundError:
            return None
        return _s3_entry(self.name, found) if found["type"] == "file" else None

    def walk(self, *, deep: bool = True, skip: "Location | None" = None, hidden: bool = True) -> Iterator[Entry]:
        """The files under this folder, but not under `skip`, from one listing. A missing folder has none.

        Links are followed unless they loop. A broken link has the size -1. With `hidden=False`, whatever starts with
        a dot or belongs to an operating system is neither listed nor entered.
        """
        if not self.is_s3:
            yield from _walk_disk(self.path, "", deep, hidden, {os.path.realpath(skip.path)} if skip else set())
            return
        try:
            listing = self.fs.find(self.path, detail=True).values() if deep else self.fs.ls(self.path, detail=True)
        except FileNotFoundError:
            return
        for found in listing:
            name = found["name"].removeprefix(f"{self.path}/")
            skipped = skip is not None and f"{_S3}{found['name']}".startswith(f"{skip.url}/")
            skipped |= not hidden and any(map(_HIDDEN.fullmatch, name.split("/")))
            if found["type"] == "file" and name != found["name"] and name and not name.endswith("/") and not skipped:
                yield _s3_entry(name, found)


def _fetch(file: Any, start: int, stop: int) -> bytes:
    """Unlike `cat_file`, this fails if the object has been replaced since it was opened."""
    try:
        return file._fetch_range(start, stop)
    except IndexError as slip:  # s3fs looks into the arguments of an `OSError`, and a timeout has none.
        raise (slip.__context__ or slip) from None


def _s3_entry(name: str, found: dict[str, Any]) -> Entry:
    return Entry(name, found["size"], found["ETag"].strip('"'))


def _disk_entry(name: str, stat: os.stat_result) -> Entry:
    return Entry(name, stat.st_size, str(stat.st_mtime_ns))


def _walk_disk(folder: str, prefix: str, deep: bool, hidden: bool, closed: set[str]) -> Iterator[Entry]:
    """`closed` holds the real paths not to enter: the skipped folder, and those above, which a link may loop to."""
    real = os.path.realpath(folder)
    if real in closed:
        return
    try:
        with os.scandir(folder) as listing:
            children = [child for child in listing if hidden or not _HIDDEN.fullmatch(child.name)]
    except (FileNotFoundError, NotADirectoryError):
        return
    for child in children:
        if child.is_dir():
            if deep:
                yield from _walk_disk(child.path, f"{prefix}{child.name}/", deep, hidden, closed | {real})
            continue
        try:
            if S_ISREG((stat := child.stat()).st_mode):  # Opening a pipe would wait for ever.
                yield _disk_entry(prefix + child.name, stat)
        except FileNotFoundError:
            yield Entry(prefix + child.name, -1, "")
