"""What this process may use of its machine, found without importing Dask."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

ONE_THREAD = {
    f"{library}_THREADS": "1" for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
}
"""The environment that holds numeric libraries to one thread, if it is set before they are imported."""

_BYTES_PER_WORKER = 1 << 30
_ALLOCATIONS_PER_COLLECTION = 200_000


def collect_rarely() -> None:
    """For a process that is ours alone: sweeping the libraries' million lasting objects for cycles slows loading."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)


def default_workers(*, root: Path = Path("/")) -> int:
    """One for each usable core, as far as memory goes at 1 GiB each, with 1 GiB left for the driver."""
    import psutil

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = psutil.virtual_memory().total
    for group in _control_groups(root):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if quota:
            cores = min(cores, -(-quota[0] // quota[1]))
        memory = min([memory, *_numbers(group / "memory.max"), *_numbers(group / "memory.limit_in_bytes")])
    return max(1, min(cores, memory // _BYTES_PER_WORKER - 1))


def _control_groups(root: Path) -> Iterator[Path]:
    """The folders in which a container or a SLURM job states its limits, for both versions of cgroups."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = PurePosixPath(name.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """The numbers in these files; none if a file is missing or says that there is no limit."""
    try:
        words = [word for file in files for word in file.read_text().split()]
    except OSError:
        return []
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []


@contextmanager
def one_numeric_thread() -> Iterator[None]:
    """Hold the numeric libraries that are already loaded to one thread, for the block."""
    with ExitStack() as stack:
        if not ONE_THREAD.items() <= os.environ.items():
            from threadpoolctl import threadpool_limits

            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            stack.enter_context(threadpool_limits(1))
        yield
