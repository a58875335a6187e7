import os
import signal

import pytest

from cryproc.errors import ClusterError
from cryproc.execution.executor import Executor
from cryproc.settings.cluster import ClusterSettings
from tests.support.jobs import endless_driver, holders, running
from tests.support.services import wait_for


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_busy_workers_end_with_their_driver(tmp_path, monkeypatch, number, status):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with endless_driver("local", ClusterSettings(), tmp_path) as driver:
        wait_for(lambda: len(holders(tmp_path)) == 2, "both workers")
        os.killpg(driver.pid, number)
        assert driver.wait(60) == status
        assert "distributed" not in driver.stderr.read()
    wait_for(lambda: not any(map(running, holders(tmp_path))), "the workers to end", timeout_s=8)
    wait_for(lambda: not list(tmp_path.rglob("*.pem")), "the key to be removed", timeout_s=8)


def test_workers_that_cannot_start_give_their_reason(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("raise SystemExit('this Python is broken')")
    monkeypatch.syspath_prepend(tmp_path)
    with (
        Executor(workers=1, settings=ClusterSettings()) as executor,
        pytest.raises(ClusterError, match=r"(?s)--workers 0.*this Python is broken"),
    ):
        list(executor.map(abs, [1]))
