"""One job's way to a worker and back.

Jobs and outcomes travel as bytes. So a worker checks its version before it unpickles anything, Dask never looks
inside a job, and a job's own exception is never mistaken for trouble in the cluster.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cryproc.errors import ClusterError
from cryproc.execution.machine import one_numeric_thread
from cryproc.version import __version__


@dataclass(frozen=True)
class Crashed:
    """Stands for the result of a job that kills the process that runs it, every time."""

    reason: str


@dataclass(frozen=True)
class _Raised:
    error: BaseException


def pack(function: Callable[[Any], Any], job: Any) -> bytes:
    import cloudpickle

    return cloudpickle.dumps((function, job))


def unpack(outcome: bytes) -> Any:
    """The job's result or `Crashed`; raises what the job raised."""
    result = pickle.loads(outcome)
    if isinstance(result, _Raised):
        raise result.error
    return result


def perform(version: str, call: bytes, apart: bool) -> bytes:
    """Run a packed call on a worker. With `apart` it gets a process of its own, so a crash is provably its doing."""
    if version != __version__:
        message = f"the worker on {socket.gethostname()} runs cryproc {__version__} and the driver {version}"
        return pickle.dumps(_Raised(ClusterError(f"{message}; install the same version on both")))
    return _perform_apart(call) if apart else _perform_here(call)


def python_environment() -> dict[str, str]:
    """The environment in which a new interpreter, started with `-P`, finds the modules that this one does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(entry or os.curdir for entry in sys.path)}


def exit_after(wait: Callable[[], object]) -> None:
    """End this process the moment that `wait` returns, whatever it is doing."""

    def watch() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _perform_here(call: bytes) -> bytes:
    import cloudpickle

    try:
        function, job = pickle.loads(call)
        with one_numeric_thread():
            return cloudpickle.dumps(function(job))
    except (Exception, SystemExit) as error:
        where = "On the worker:\n" + "".join(traceback.format_exception(error))
        error.add_note(where)
        try:
            pickle.loads(outcome := cloudpickle.dumps(_Raised(error)))
        except Exception:  # Some libraries' exceptions do not survive pickling.
            outcome = pickle.dumps(_Raised(RuntimeError(where)))
        return outcome


def _perform_apart(call: bytes) -> bytes:
    command = [sys.executable, "-P", "-c", f"import {__name__} as call; call._serve_parent()"]
    for _ in range(2):  # Once may be bad luck: an administrator's signal, or a neighbour's appetite for memory.
        child: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=python_environment())
        with suppress(BrokenPipeError), child:
            pickle.dump(call, child.stdin)
            child.stdin.flush()
            outcome = child.stdout.read()
            if child.wait() == 0 and outcome:
                return outcome
    return pickle.dumps(Crashed(_ending(child.wait())))


def _serve_parent() -> None:
    call = pickle.load(sys.stdin.buffer)
    exit_after(lambda: os.read(0, 1))  # The pipe closes if the worker dies.
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)  # What the job prints must not land in its outcome.
        reply.write(_perform_here(call))
    os._exit(0)


def _ending(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}"
    hint = ", probably for lack of memory" if -status == signal.SIGKILL else ""
    return f"its process was ended by signal {-status} ({signal.strsignal(-status)}){hint}"
