"""Small jobs that workers can import, and a driver that never finishes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.services import ROOT

_DRIVER = """
import sys
from concurrent.futures import ThreadPoolExecutor
from cryproc.execution.executor import Executor
from cryproc.settings.cluster import ClusterSettings
from tests.support.jobs import hold

cluster, settings, folder = sys.argv[1:]
with Executor(cluster, workers=2, settings=ClusterSettings.model_validate_json(settings)) as executor:
    with ThreadPoolExecutor() as stages:
        stages.submit(lambda: list(executor.map(hold, [folder] * 4))).result()
"""


def hold(folder):
    """Leave a file named after this process in `folder`, and wait for one named `go`."""
    Path(folder, f"{os.getpid()}.pid").touch()
    while not Path(folder, "go").exists():
        time.sleep(0.05)
    return os.getpid()


def holders(folder):
    return {int(file.stem) for file in Path(folder).glob("*.pid")}


def crash_on_negative(number):
    if number < 0:
        os.kill(os.getpid(), signal.SIGSEGV)
    return number * 2


@contextmanager
def endless_driver(cluster, settings, folder):
    """A process whose two workers `hold` in `folder`, mapped from a thread as the pipeline does."""
    command = [sys.executable, "-c", _DRIVER, cluster, settings.model_dump_json(), str(folder)]
    with subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell's background job ignores it.
    ) as driver:
        try:
            yield driver
        finally:
            driver.kill()


def running(pid):
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
