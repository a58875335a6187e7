"""Situations in which two runs could both believe that they hold a store, or none could get it."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from cryproc.errors import StoreError
from cryproc.store import lock
from cryproc.store.files import Files
from cryproc.store.lock import Lock
from tests.support.services import wait_for


def assert_refused(files):
    with pytest.raises(StoreError, match="another run is using"), Lock(files):
        pass


def is_lost(held):
    try:
        held.check()
    except StoreError:
        return True
    return False


def test_a_dead_run_on_this_machine_is_taken_over_at_once(files):
    script = (
        "import os, sys; from cryproc.store.lock import *; from cryproc.io.location import Location;"
        "Lock(Files(Location(sys.argv[1]))).__enter__(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, files.root.url], check=True)
    assert len(files.names("locks")) == 1
    with Lock(files):
        assert len(files.names("locks")) == 1
    assert files.names("locks") == []


def test_a_run_elsewhere_holds_the_store_until_its_lease_ends(files, monkeypatch):
    files.write("locks/other.json", json.dumps({"machine": "node7 1", "pid": 1, "started": 0}).encode())
    with pytest.raises(StoreError, match=r"another run is using .* on node7"), Lock(files):
        pass
    monkeypatch.setattr(lock, "LEASE_S", 0.5)
    time.sleep(1.1)  # S3 tells the time in whole seconds.
    with Lock(files):
        assert "locks/other.json" not in files.names("locks")


def test_a_machine_whose_clock_is_ahead_does_not_take_over(files, monkeypatch):
    with Lock(files):
        monkeypatch.setattr(lock, "time", SimpleNamespace(time=lambda: time.time() + 600, sleep=time.sleep))
        assert_refused(files)


@pytest.mark.skipif(not psutil.LINUX, reason="Linux counts a process's start from the boot time")
def test_setting_the_clock_does_not_make_a_live_run_look_dead(files, monkeypatch):
    with Lock(files):
        booted = psutil.boot_time()
        monkeypatch.setattr(psutil._pslinux, "boot_time", lambda: booted + 30)
        assert_refused(files)


@pytest.mark.parametrize("where", ["another user's", "a machine of the same name"])
def test_a_run_whose_process_cannot_be_seen_is_not_taken_for_dead(files, tmp_path, monkeypatch, where):
    (tmp_path / "boot").write_text("another")
    with monkeypatch.context() as patch:
        if where == "another user's":
            patch.setattr(os, "getuid", lambda: 54321)
        else:
            patch.setattr(lock, "_BOOT_ID", tmp_path / "boot")
        claim = {"machine": lock._machine(), "pid": 1 << 22, "started": 0}
    files.write("locks/other.json", json.dumps(claim).encode())
    assert_refused(files)


def test_a_renewal_that_lands_after_the_lease_does_not_count(files, monkeypatch):
    clock, write = SimpleNamespace(time=lambda: 0, sleep=time.sleep), Files.write
    monkeypatch.setattr(lock, "time", clock)
    monkeypatch.setattr(lock, "_RENEWAL_S", 0.01)
    landed = []

    def stalling(*arguments):
        if clock.time() == 0:
            clock.time = lambda: lock.LEASE_S - 10
            raise StoreError("away")
        clock.time = lambda: lock.LEASE_S + 10
        landed.append(write(*arguments))

    with Lock(files) as held:
        monkeypatch.setattr(Files, "write", stalling)
        wait_for(lambda: landed, "the renewal")
        time.sleep(0.1)
        assert is_lost(held)


def test_a_released_lock_is_not_held(files):
    with Lock(files) as held:
        assert not is_lost(held)
    assert is_lost(held)


def test_a_failed_attempt_leaves_no_claim(files, monkeypatch):
    def away(*_):
        raise StoreError("away")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="away"):
        patch.setattr(Files, "names", away)
        Lock(files).__enter__()
    assert files.names("locks") == []


def test_a_file_managers_droppings_are_no_claims(files):
    for name in (".DS_Store", "._a.json"):
        files.write(f"locks/{name}", b"\0\0\0\1Bud1\xff")
    with Lock(files) as held:
        held.check()
