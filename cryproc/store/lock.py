"""One writer at a time.

A writer adds a claim of its own and then looks for rivals, so at most one goes on even on a service without
conditional writes. A claim lapses when its process dies, if that can be seen from here, or when its lease runs out
by the store's own clock, since those of two machines may differ.
"""

import contextlib
import json
import os
import random
import socket
import threading
import time
import uuid
from pathlib import Path
from typing import Any, Self

import psutil

from cryproc.errors import StoreError, UnavailableError
from cryproc.store import layout
from cryproc.store.files import SCRATCH, Files

LEASE_S = 180
_RENEWAL_S = 20
_ATTEMPTS = 4
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def _machine() -> str:
    """Processes with the same value here see each other. Hosts may share a name, and hide other users' processes."""
    if not _BOOT_ID.exists():
        return socket.gethostname()
    namespace = Path("/proc/self/ns/pid").stat().st_ino
    return f"{socket.gethostname()} {_BOOT_ID.read_text().strip()} {namespace} {os.getuid()}"


def _started_s(pid: int) -> float:
    """Tells a process from a later one with its id. On Linux `create_time` moves whenever the clock is set."""
    origin = psutil.boot_time() if psutil.LINUX else 0
    return psutil.Process(pid).create_time() - origin


def _has_died(claim: dict[str, Any]) -> bool:
    if claim["machine"] != _machine():
        return False
    try:
        ended = psutil.Process(claim["pid"]).status() == psutil.STATUS_ZOMBIE
        return ended or abs(_started_s(claim["pid"]) - claim["started"]) > 2
    except psutil.NoSuchProcess:
        return True


def _written_at(files: Files, name: str) -> float:
    """By the store's clock; 0 for a file that is gone."""
    with files.reporting("read"), contextlib.suppress(FileNotFoundError):
        return files.root.fs.modified((files.root / name).path).timestamp()
    return 0


def claims(files: Files, *, own: str | None = None) -> dict[str, dict[str, Any] | None]:
    """Each claim by its file; None for one that has lapsed. The caller's `own`, just written, tells the time."""
    names = [name for name in files.names(layout.LOCKS) if name != own and "/." not in name]
    found: dict[str, dict[str, Any] | None] = dict.fromkeys(names)
    for name, data in zip(names, files.read_many(names), strict=True):
        if data and not _has_died(claim := json.loads(data)):
            now = _written_at(files, own) if own else time.time()
            found[name] = claim if now - _written_at(files, name) <= LEASE_S else None
    return found


class Lock:
    """The right to write to a store, held within a `with` block. A busy store raises `StoreError`."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._name = f"{layout.LOCKS}/{uuid.uuid4().hex}.json"
        self._renewed = 0.0
        self._released = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="cryproc-lease", daemon=True)

    def __enter__(self) -> Self:
        for attempt in range(_ATTEMPTS):
            time.sleep(attempt * random.uniform(0.05, 0.3))
            with contextlib.ExitStack() as undo:
                self._renewed = self._write()
                undo.callback(self._withdraw)
                others = claims(self._files, own=self._name)
                rival = next(filter(None, others.values()), None)
                if rival is None:
                    self._files.delete([*others, *(() if self._files.root.is_s3 else self._files.names(SCRATCH))])
                    self._keeper.start()
                    undo.pop_all()
                    return self
            holder = f"process {rival['pid']} on {rival['machine'].split()[0]}"
        raise UnavailableError(
            f"another run is using {self._files.root} ({holder}). "
            f"Wait for it; if it has died, the store is free again within {LEASE_S} s"
        )

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._keeper.join()
        self._withdraw()

    def check(self) -> None:
        """Raise if another run may have taken over, as after a long outage or a suspended laptop."""
        if self._released.is_set() or self._lapsed():
            raise UnavailableError(f"this run lost its hold on {self._files.root}; run it again: finished work is kept")

    def _lapsed(self) -> bool:
        return time.time() - self._renewed > LEASE_S - _RENEWAL_S

    def _write(self) -> float:
        """Write the claim, and return when that began."""
        began = time.time()
        claim = {"machine": _machine(), "pid": os.getpid(), "started": _started_s(os.getpid())}
        self._files.write(self._name, json.dumps(claim).encode())
        return began

    def _withdraw(self) -> None:
        with contextlib.suppress(StoreError):  # The claim lapses by itself.
            self._files.delete([self._name])

    def _keep(self) -> None:
        while not self._released.wait(_RENEWAL_S) and not self._lapsed():
            with contextlib.suppress(StoreError):  # The next renewal may get through; `check` tells if none does.
                began = self._write()
                if not self._lapsed():  # A write that stalled may have landed after another run took over.
                    self._renewed = began
