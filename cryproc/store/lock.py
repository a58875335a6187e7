"""One writer at a time.

A writer adds a claim of its own and then looks for rivals, so at most one goes on even on a service without
conditional writes. A claim lapses when its process dies, if that can be seen from here, or when its lease runs out.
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

from cryproc.errors import StoreError
from cryproc.store import layout
from cryproc.store.files import SCRATCH, Files

LEASE_S = 180
_RENEWAL_S = 20
_ATTEMPTS = 4


def _machine() -> str:
    """Processes with the same value here share their process ids; containers on one host do not."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else ''}"


def _alive(claim: dict[str, Any]) -> bool:
    if time.time() - claim["renewed"] > LEASE_S:
        return False
    if claim["machine"] != _machine():
        return True
    try:
        process = psutil.Process(claim["pid"])
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - claim["started"]) < 2
    except psutil.NoSuchProcess:
        return False


def claims(files: Files) -> dict[str, dict[str, Any] | None]:
    """Each claim by its file; None for one that has lapsed."""
    names, found = files.names(layout.LOCKS), {}
    for name, data in zip(names, files.read_many(names), strict=True):
        claim = json.loads(data) if data else None
        found[name] = claim if claim and _alive(claim) else None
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
            self._renew()
            others = {name: claim for name, claim in claims(self._files).items() if name != self._name}
            rival = next(filter(None, others.values()), None)
            if rival is None:
                self._files.delete([*others, *(() if self._files.root.is_s3 else self._files.names(SCRATCH))])
                self._keeper.start()
                return self
            self._files.delete([self._name])
            holder = f"process {rival['pid']} on {rival['machine'].split()[0]}"
        raise StoreError(
            f"another run is using {self._files.root} ({holder}). "
            f"Wait for it; if it has died, the store is free again within {LEASE_S} s"
        )

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._keeper.join()
        with contextlib.suppress(StoreError):  # The claim lapses by itself.
            self._files.delete([self._name])

    def check(self) -> None:
        """Raise if another run may have taken over, as after a long outage or a suspended laptop."""
        if self._lapsed():
            raise StoreError(f"this run lost its hold on {self._files.root}; run it again: finished work is kept")

    def _lapsed(self) -> bool:
        return time.time() - self._renewed > LEASE_S - _RENEWAL_S

    def _renew(self) -> None:
        now = time.time()
        claim = {"machine": _machine(), "pid": os.getpid(), "started": psutil.Process().create_time(), "renewed": now}
        self._files.write(self._name, json.dumps(claim).encode())
        self._renewed = now

    def _keep(self) -> None:
        while not self._released.wait(_RENEWAL_S) and not self._lapsed():
            with contextlib.suppress(StoreError):  # The next renewal may get through; `check` tells if none does.
                self._renew()
