"""Where each thing lies in a store, and the store's format version."""

import hashlib
import json
import re
import socket
from pathlib import Path
from typing import Any, NamedTuple

from cryproc.errors import StoreError, UsageError
from cryproc.store.files import Files

FORMAT = 1
MARKER = "cryproc.json"
LEDGER = "ledger"
LOCKS = "locks"
RESULTS = "results.zarr"
TABLES = "tables"
RUNS = "runs"
REPORT = "report.html"
ANNOTATIONS = "annotations"
EXPERIMENTS = "experiments"
EXPERIMENT_CACHE = f"{EXPERIMENTS}/.cache"
"""All that experiments keep of single recordings. Their tables and plots name none."""
_OURS = (ANNOTATIONS, "features", "scores", "contours", "records", "models", "model-history", LEDGER, LOCKS, RUNS)

_UNSAFE = re.compile(r"[\x00-\x1f\x7f/\\]|%(?=[0-9A-Fa-f]{2})|^\.(?=\.?$)|\.(?=(?:zarr|lab|json)$)")
_LONGEST_PART_BYTES = 240


class Name(NamedTuple):
    """A recording's identity, as the user's own text."""

    site: str
    recording: str

    def __str__(self) -> str:
        return f"{self.site}/{self.recording}"

    @property
    def path(self) -> str:
        """The same, made safe as a relative path. Different names give different paths.

        >>> Name("../a", "night 1/b.v2").path
        '..%2Fa/night 1/b.v2'
        """
        return "/".join(safe(part) for part in (self.site, *self.recording.split("/")))


def safe(part: str) -> str:
    """Text as one part of a path."""
    escaped = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", part) or "%00%00"
    if len(escaped.encode()) > _LONGEST_PART_BYTES:
        return f"{escaped[:50]}%~{digest(part)}"
    return escaped


def digest(*parts: Any) -> str:
    """A short key for any JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def features(feature_set: str, name: Name) -> str:
    return f"features/{feature_set}/{name.path}.zarr"


def scores(task: str, name: Name) -> str:
    return f"scores/{task}/{name.path}.zarr"


def contour(task: str, name: Name) -> str:
    return f"contours/{task}/{name.path}.zarr"


def annotation(task: str, name: Name) -> str:
    return f"{ANNOTATIONS}/{task}/{name.path}.lab"


def segment_record(task: str, name: Name) -> str:
    return f"records/segments/{task}/{name.path}.json"


def measure_record(task: str, name: Name) -> str:
    return f"records/measures/{task}/{name.path}.json"


def site_model(task: str, site: str) -> str:
    return f"models/{task}/{safe(site)}"


def kept_model(model_id: str) -> str:
    return f"model-history/{model_id}"


def exists(files: Files) -> bool:
    """Whether there is a store here. One that a later release wrote is refused."""
    marker = files.read(MARKER)
    if marker is None:
        return False
    try:
        version = json.loads(marker)["format"]
    except KeyError:
        raise UsageError(f"{files.root} holds a review or exported clips, and is not a store") from None
    except (ValueError, TypeError) as error:
        raise StoreError(f"{files.root / MARKER} is damaged") from error
    if version != FORMAT:
        raise UsageError(f"{files.root} has store format {version}; this release reads {FORMAT}. Upgrade cryproc")
    return True


def require(files: Files) -> None:
    if not exists(files):
        raise UsageError(f"{files.root} is not a cryproc store: it has no {MARKER}")


def require_shared(files: Files) -> None:
    """On a worker: refuse to scatter outputs over a disk that is not the one which the driver has locked."""
    if not files.root.is_s3 and not Path(files.root.path, LOCKS).is_dir():
        raise UsageError(
            f"the worker on {socket.gethostname()} cannot see the store {files.root}; "
            "put it on S3, or in a folder that every machine has at the same path"
        )


def check_free(files: Files) -> None:
    """Refuse a place that holds someone else's files under names that a store overwrites."""
    if files.root.stat() is not None:
        raise UsageError(f"{files.root} is a file; a store is a folder")
    taken = [name for name in (*_OURS, RESULTS, TABLES) if files.names(name)]
    taken += [REPORT] if files.read(REPORT) is not None else []
    if taken and not exists(files):
        raise UsageError(f"{files.root} is not a cryproc store but holds {', '.join(taken)}; choose another --out")


def create(files: Files) -> None:
    """Start a store, unless there is one."""
    if not exists(files):
        check_free(files)
        files.write(MARKER, json.dumps({"format": FORMAT}).encode())
