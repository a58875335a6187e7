"""Workers in SLURM jobs, whose scripts dask-jobqueue writes."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from cryproc.errors import ClusterError, UsageError
from cryproc.execution.batch import BatchCluster
from cryproc.execution.cluster import log_tail, private_folder
from cryproc.settings.cluster import ClusterSettings

_LONGEST_NOTICE_S = 900
_ANSWER_S = 120
_MEDDLING = (
    *(f"SBATCH_{option}" for option in ("JOB_NAME", "EXPORT", "WAIT", "TIMELIMIT", "MEM_PER_")),
    *("SLURM_MEM_", "SQUEUE_", "SCANCEL_"),
)
"""The starts of variables that would override the script, filter the queue, or ask for confirmation."""
_WRITE_SCRIPT = """
import json, sys
from dask_jobqueue.slurm import SLURMJob
print(SLURMJob(**json.load(sys.stdin)).job_script())
"""
"""Runs in a process of its own: importing dask-jobqueue makes Ctrl-C exit with 0, and fails off the main thread."""


class SlurmCluster(BatchCluster):
    """Keys reach the workers in the environment that `sbatch` passes on, never in a script."""

    WAIT_S = 3600

    def __init__(self, workers: int | None, settings: ClusterSettings) -> None:
        super().__init__(workers, settings, cores=settings.slurm.cores, memory_gb=settings.slurm.memory_gb)
        if missing := [command for command in ("sbatch", "squeue", "scancel") if shutil.which(command) is None]:
            raise UsageError(f"{missing[0]} is not on the PATH; run `--cluster slurm` on a machine of the cluster")

    def make_folder(self, stack: AsyncExitStack) -> Path:
        parent = Path(self.settings.slurm.folder).expanduser().absolute()
        try:
            parent.mkdir(parents=True, exist_ok=True)
            return private_folder(stack, parent)
        except OSError as error:
            raise UsageError(f"cannot write to cluster.slurm.folder: {error}") from error

    def prepare(self, address: str, certificate: Path) -> None:
        self._folder, slurm = certificate.parent, self.settings.slurm
        python = [sys.executable]
        if slurm.apptainer_image:
            image = Path(slurm.apptainer_image).expanduser().absolute()
            python = ["apptainer", "exec", "--bind", str(self._folder), str(image), "python"]
        lifetime_s = slurm.walltime_s - min(slurm.walltime_s // 4, _LONGEST_NOTICE_S)
        options = ["--processes", self.cores, "--lifetime-s", lifetime_s, "--certificate", certificate]
        job = {
            "scheduler": address,
            "name": "$SLURM_JOB_ID",
            "job_name": self.name,
            "cores": self.cores,
            "processes": self.cores,
            "memory": self.memory_bytes,
            "walltime": slurm.walltime,
            "job_extra_directives": ["--nodes=1", "--export=ALL", "--no-requeue", *slurm.directives],
            "python": shlex.join([*python, "-P"]),
            "worker_command": "cryproc.execution.worker",
            "worker_extra_args": [shlex.quote(str(option)) for option in options],
            "interface": "",  # Whatever the user's jobqueue.yaml says: a worker uses the one that leads to the driver.
        }
        self._script = _output(sys.executable, "-P", "-c", _WRITE_SCRIPT, stdin=json.dumps(job))

    def submit(self) -> str:
        log = f"{str(self._folder).replace('%', '%%')}/%j.log"
        slurm = self.settings.slurm
        options = {"output": log, "error": log, "partition": slurm.partition, "account": slurm.account}
        # Only the command line goes before SBATCH_ACCOUNT and its like, which go before the script.
        given = [f"--{option}={value}" for option, value in options.items() if value]
        answer = _output("sbatch", "--parsable", *given, stdin=f"{self._script}\n")
        return answer.splitlines()[-1].partition(";")[0]

    def alive(self) -> set[str]:
        """A job on a failed node can stay COMPLETING for hours."""
        return {line.split()[0] for line in self._queue("%i %T").splitlines() if not line.endswith("COMPLETING")}

    def release(self, name: str) -> None:
        _output("scancel", "--quiet", name)

    def release_all(self) -> None:
        _output("scancel", f"--name={self.name}")

    def explain(self) -> str:
        lines = sorted(set(self._queue("SLURM says: %T (%r)").splitlines()))
        if logs := [log for log in self._folder.glob("*.log") if log.stat().st_size]:
            lines.append(f"A job's last output:\n{log_tail(logs[0])}")
        elif not lines:
            lines.append("The jobs left no output; do the nodes share cluster.slurm.folder with this machine?")
        return "\n".join(lines)

    def _queue(self, form: str) -> str:
        return _output("squeue", "--noheader", "--all", f"--name={self.name}", f"--format={form}")


def _output(*command: str, stdin: str = "") -> str:
    """A command's output."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_MEDDLING)}
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, env=environment, timeout=_ANSWER_S, process_group=0
        )
    except subprocess.TimeoutExpired:
        raise ClusterError(f"{command[0]} did not answer within {_ANSWER_S} s") from None
    if done.returncode:
        raise ClusterError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()
