"""A real SLURM of one node on loopback."""

import getpass
import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.services import Service, free_port, output, program, wait_for

_CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=6 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=closed Nodes=ALL MaxTime=INFINITE State=DOWN
"""


@contextmanager
def slurm_cluster():
    """Gives the variables with which SLURM's commands find it. Jobs in the partition `closed` never start."""
    munged, slurmctld, slurmd, sinfo = map(program, ("munged", "slurmctld", "slurmd", "sinfo"))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))  # Socket paths must be short.
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "munge.key").touch(mode=0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(
            _CONFIGURATION.format(
                host=host, user=getpass.getuser(), folder=folder, controller_port=free_port(), node_port=free_port()
            )
        )
        env = {"SLURM_CONF": str(folder / "slurm.conf")}

        def node_idle():
            return b"idle" in subprocess.run([sinfo, "-h"], env=os.environ | env, capture_output=True).stdout

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
        munge = [munged, "--foreground", "--force", f"--socket={folder}/munge.socket", *files]
        stack.enter_context(Service(munge, folder / "munged.out", ready=(folder / "munge.socket").exists))
        stack.enter_context(Service([slurmctld, "-D", "-i"], folder / "slurmctld.out", env=env))
        stack.enter_context(Service([slurmd, "-D"], folder / "slurmd.out", env=env, ready=node_idle))
        yield env
        output("scancel", "--me", env=env)
        wait_for(lambda: not output("squeue", "-h", env=env), "the queue to empty")


def queue(*options):
    """The ids of the jobs that wait or run."""
    return output("squeue", "--noheader", "--format=%i", *options).split()
