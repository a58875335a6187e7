"""`python -m cryproc.execution.worker`: keeps some Dask workers running on a laptop, in a SLURM job or in a pod.

It stands in for Dask's nannies. Those start each worker with `multiprocessing` from the driver, which runs the user's
script again unless it has a `__main__` guard, and import Dask once for every worker.
"""

import argparse
import asyncio
import gc
import importlib
import math
import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from cryproc.execution.call import exit_after
from cryproc.execution.machine import ONE_THREAD, collect_rarely

_NO_SCHEDULER = 69
_RETIRED = 75
_RECONNECT_S = 10
_FROM_DRIVER = "-"


def main() -> int:
    """Replace every worker that dies, until the scheduler is gone or the lifetime is over."""
    options = _parser().parse_args()
    retire_at = time.time() + options.lifetime_s
    os.environ.update(ONE_THREAD)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    collect_rarely()
    for module in ("cryproc.execution.nodes", *options.preload):  # Once, here, for all the workers that are forked.
        importlib.import_module(module)
    gc.freeze()

    lifeline = options.address == _FROM_DRIVER
    if lifeline and not (address := sys.stdin.readline().strip()):
        return 0
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    workers: dict[Any, Any] = {}

    def start(connect_s: float) -> None:
        arguments = (address if lifeline else options.address, options.certificate, options.name, connect_s, retire_at)
        worker = context.Process(target=_work, args=arguments)
        worker.start()
        workers[worker.sentinel] = worker

    try:
        for _ in range(options.processes):
            start(options.death_timeout)
        driver = [sys.stdin.fileno()] if lifeline else []  # Ready when the driver closes the pipe, or dies.
        status = 0
        while workers:
            for ended in wait([*workers, *driver]):
                if ended in driver:
                    return 0
                worker = workers.pop(ended)
                worker.join()
                if worker.exitcode == _NO_SCHEDULER:
                    status = _NO_SCHEDULER
                elif worker.exitcode != _RETIRED:
                    start(min(_RECONNECT_S, options.death_timeout))
        return status
    finally:
        for worker in workers.values():
            worker.kill()
        for worker in workers.values():
            worker.join()
        if lifeline:  # A driver that was killed cannot remove its key.
            options.certificate.unlink(missing_ok=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Run cryproc's Dask workers.")
    parser.add_argument("address", help="the scheduler, or - to read it from standard input and exit when that closes")
    parser.add_argument("--certificate", type=Path, required=True, help="the run's PEM file")
    parser.add_argument("--processes", type=int, default=1, help="number of workers")
    parser.add_argument("--preload", action="append", default=[], help="a module that the jobs will need")
    parser.add_argument("--name", default="local", help="start of the workers' names")
    parser.add_argument("--lifetime-s", type=float, default=math.inf, help="take no job after this many seconds")
    parser.add_argument("--death-timeout", type=float, default=60, help="seconds to try to reach the scheduler")
    for added_by_dask_jobqueue in ("--nthreads", "--memory-limit", "--local-directory"):
        parser.add_argument(added_by_dask_jobqueue, help=argparse.SUPPRESS)
    return parser


def _work(address: str, certificate: Path, name: str, connect_s: float, retire_at: float) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    supervisor: Any = multiprocessing.parent_process()
    exit_after(supervisor.join)
    asyncio.run(_serve(address, certificate, f"{name}/{os.getpid()}", connect_s, retire_at))


async def _serve(address: str, certificate: Path, name: str, connect_s: float, retire_at: float) -> None:
    """Ends the process itself: a job must not go on writing to the store when its run is over."""
    from distributed.core import Status

    from cryproc.execution.nodes import make_worker

    try:
        worker = await make_worker(address, certificate, name=name, connect_s=connect_s)
    except Exception as error:
        print(f"cannot join the scheduler at {address}: {error.__cause__ or error!r}", file=sys.stderr, flush=True)
        os._exit(_NO_SCHEDULER)
    while worker.status in (Status.running, Status.paused):
        await asyncio.sleep(0.2)
        if time.time() > retire_at and worker.status == Status.running:
            worker.status = Status.paused  # It finishes its job, hands the result over and starts no other.
        if worker.status == Status.paused and not worker.state.executing_count and not worker.data:
            with suppress(OSError):
                await worker.close_gracefully()
    os._exit(_RETIRED if time.time() > retire_at else 1)


if __name__ == "__main__":
    os._exit(main())
