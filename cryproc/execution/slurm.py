"""Workers in SLURM jobs, whose scripts dask-jobqueue writes."""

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


class SlurmCluster(BatchCluster):
    """Keys reach the workers in the environment that `sbatch` passes on, never in a script."""

    WAIT_S = 3600

    def __init__(self, workers: int | None, settings: ClusterSettings) -> None:
        super().__init__(workers, settings, cores=settings.slurm.cores, memory_gb=settings.slurm.memory_gb)
        if missing := [command for command in ("sbatch", "squeue", "scancel") if shutil.which(command) is None]:
            raise UsageError(f"{missing[0]} is not on the PATH; run `--cluster slurm` on a machine of the cluster")
        self._ids: dict[str, str] = {}

    def make_folder(self, stack: AsyncExitStack) -> Path:
        parent = Path(self.settings.slurm.folder).expanduser().absolute()
        try:
            parent.mkdir(parents=True, exist_ok=True)
            return private_folder(stack, parent)
        except OSError as error:
            raise UsageError(f"cannot write to cluster.slurm.folder: {error}") from error

    def prepare(self, address: str, certificate: Path) -> None:
        self._address, self._certificate = address, certificate

    def script(self, name: str) -> str:
        """The job script of one allocation."""
        from dask_jobqueue.slurm import SLURMJob

        slurm = self.settings.slurm
        python = [sys.executable]
        if slurm.apptainer_image:
            image = Path(slurm.apptainer_image).expanduser().absolute()
            python = ["apptainer", "exec", "--bind", str(self._certificate.parent), str(image), "python"]
        lifetime_s = slurm.walltime_s - min(slurm.walltime_s // 4, _LONGEST_NOTICE_S)
        options = ["--processes", self.cores, "--lifetime-s", lifetime_s, "--certificate", self._certificate]
        job = SLURMJob(
            self._address,
            name=name,
            job_name=self.name,
            queue=slurm.partition,
            account=slurm.account,
            cores=self.cores,
            processes=self.cores,
            memory=self.memory_bytes,
            walltime=slurm.walltime,
            job_extra_directives=["--nodes=1", "--export=ALL", "--no-requeue", *slurm.directives],
            python=shlex.join([*python, "-P"]),
            worker_command="cryproc.execution.worker",
            worker_extra_args=[shlex.quote(str(option)) for option in options],
            interface="",  # Whatever the user's jobqueue.yaml says: a worker uses the one that leads to the driver.
        )
        return job.job_script()

    def submit(self, name: str) -> None:
        log = f"{str(self._certificate.parent).replace('%', '%%')}/%j.log"
        answer = _slurm("sbatch", "--parsable", f"--output={log}", f"--error={log}", script=self.script(name))
        self._ids[name] = answer.splitlines()[-1].partition(";")[0]

    def alive(self) -> set[str]:
        listed = self._queue("%i").split()
        return {name for name, job_id in self._ids.items() if job_id in listed}

    def release(self, name: str) -> None:
        _slurm("scancel", "--quiet", self._ids.pop(name))

    def release_all(self) -> None:
        _slurm("scancel", f"--name={self.name}")

    def explain(self) -> str:
        lines = sorted(set(self._queue("SLURM says: %T (%r)").splitlines()))
        if logs := [log for log in self._certificate.parent.glob("*.log") if log.stat().st_size]:
            lines.append(f"A job's last output:\n{log_tail(logs[0])}")
        elif not lines:
            lines.append("The jobs left no output; do the nodes share cluster.slurm.folder with this machine?")
        return "\n".join(lines)

    def _queue(self, form: str) -> str:
        return _slurm("squeue", "--noheader", "--all", f"--name={self.name}", f"--format={form}")


def _slurm(*command: str, script: str = "") -> str:
    """A command's output. These variables would override the script, filter the queue, or ask for confirmation."""
    ours = ("SBATCH_JOB_NAME", "SBATCH_EXPORT", "SBATCH_WAIT", "SBATCH_TIMELIMIT", "SQUEUE_", "SCANCEL_", "SLURM_MEM_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    try:
        done = subprocess.run(
            command, input=script, capture_output=True, text=True, env=environment, timeout=_ANSWER_S, process_group=0
        )
    except subprocess.TimeoutExpired:
        raise ClusterError(f"{command[0]} did not answer within {_ANSWER_S} s") from None
    if done.returncode:
        raise ClusterError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()
