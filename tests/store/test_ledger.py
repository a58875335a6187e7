import threading
import time

import pytest

from cryproc.errors import StoreError
from cryproc.store import lock
from cryproc.store.layout import Name
from cryproc.store.ledger import Ledger, writing

A, B = Name("site", "a"), Name("site", "b")


def test_receipts_survive_an_error_and_fold_into_one_file(files):
    with pytest.raises(ZeroDivisionError), writing(files) as ledger:
        ledger.put("s", A, {"key": 1})
        ledger.flush()
        ledger.put("s", B, {"key": 2})
        raise ZeroDivisionError
    assert Ledger(files).all("s") == {A: {"key": 1}, B: {"key": 2}}
    with writing(files) as ledger:
        ledger.put("s", A, None)
    assert len(files.names("ledger")) == 1
    assert Ledger(files).all("s") == {B: {"key": 2}}


def test_files_left_by_an_interrupted_fold_do_not_bring_receipts_back(files):
    with writing(files) as ledger:
        ledger.put("s", A, {"key": 1})
        ledger.flush()
        (first,) = files.names("ledger")
        content = files.read(first)
        ledger.put("s", A, None)
    files.write(first, content)
    assert Ledger(files).all("s") == {}


def test_of_racing_writers_at_most_one_is_ever_inside(files):
    inside, most, refused = [], [], []

    def contend():
        try:
            with lock.Lock(files):
                inside.append(1)
                most.append(len(inside))
                time.sleep(0.05)
                inside.pop()
        except StoreError as error:
            refused.append(error)

    threads = [threading.Thread(target=contend) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert max(most) == 1
    assert len(most) + len(refused) == 6


def test_a_run_whose_lease_lapsed_files_nothing(files, monkeypatch):
    with pytest.raises(StoreError, match="lost its hold"), writing(files) as ledger:
        monkeypatch.setattr(lock, "LEASE_S", 0)
        ledger.put("s", A, {"key": 1})
        ledger.flush()
    assert Ledger(files).all("s") == {}
