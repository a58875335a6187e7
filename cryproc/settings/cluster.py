"""The `[cluster]` table and its `[cluster.slurm]` and `[cluster.kubernetes]` tables."""

import re
from typing import Annotated

from pydantic import Field, field_validator

from cryproc.settings.section import Section

_WALLTIME = re.compile(r"(?:([0-9]{1,3})-)?([0-9]{1,4}):([0-5][0-9]):([0-5][0-9])")
_SLURM_NAME = r"^[\w.,@+-]+$"
_KUBERNETES_NAME = r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"


class SlurmSettings(Section):
    """The jobs that `--cluster slurm` submits. Each runs one worker per core."""

    partition: str | None = Field(None, pattern=_SLURM_NAME, description="Partition; the cluster's default if unset.")
    account: str | None = Field(None, pattern=_SLURM_NAME, description="Account to charge; the user's if unset.")
    cores: int = Field(4, ge=1, le=1024, description="Cores of one job; fewer if that fits `--workers` better.")
    memory_gb: float | None = Field(None, gt=0, le=65536, description="Memory of one job; 2 GB a core if unset.")
    walltime: str = Field("01:00:00", description="Time limit of one job, as `HH:MM:SS` or `D-HH:MM:SS`.")
    directives: tuple[Annotated[str, Field(pattern=r"^-[^\r\n]+$")], ...] = Field(
        (), description="More `#SBATCH` options, such as `--qos=long`."
    )
    apptainer_image: str | None = Field(None, min_length=1, description="SIF file to run the workers in.")
    folder: str = Field(
        "~/.cache/cryproc/slurm",
        min_length=1,
        description="Folder that the nodes share with the driver, for a run's certificate and its workers' logs.",
    )

    @field_validator("walltime")
    @classmethod
    def _unambiguous(cls, walltime: str) -> str:
        if _seconds(walltime) < 60:
            raise ValueError("must be HH:MM:SS or D-HH:MM:SS, and at least a minute")
        return walltime

    @property
    def walltime_s(self) -> int:
        return _seconds(self.walltime)


def _seconds(walltime: str) -> int:
    """0 for text in another form: SLURM reads `2:00` as two minutes, which few people mean."""
    match = _WALLTIME.fullmatch(walltime)
    parts = match.groups("0") if match else ()
    return sum(int(part) * unit_s for part, unit_s in zip(parts, (86400, 3600, 60, 1), strict=False))


class KubernetesSettings(Section):
    """The pods that `--cluster kubernetes` starts. Each runs one worker per core."""

    namespace: str | None = Field(
        None, pattern=_KUBERNETES_NAME, description="Namespace; that of the driver's pod or kubeconfig if unset."
    )
    image: str | None = Field(None, pattern=r"^\S+$", description="Image that holds the driver's version of cryproc.")
    cores: int = Field(1, ge=1, le=1024, description="Cores of one pod; fewer if that fits `--workers` better.")
    memory_gb: float | None = Field(None, gt=0, le=65536, description="Memory of one pod; 2 GB a core if unset.")
    secrets: tuple[Annotated[str, Field(pattern=_KUBERNETES_NAME)], ...] = Field(
        (), description="Secrets whose entries become the workers' environment, such as their S3 keys."
    )
    pod_template: str | None = Field(
        None, min_length=1, description="YAML file with a pod's `metadata` and `spec`, for volumes and placement."
    )


class ClusterSettings(Section):
    """How workers are started and reached. None of these settings changes a result."""

    interface: str | None = Field(
        None,
        min_length=1,
        description="Network interface on which SLURM or Kubernetes workers reach the driver, such as `ib0`.",
    )
    wait_s: float | None = Field(
        None,
        gt=0,
        description="Longest wait without any worker. If unset: an hour on SLURM, 10 minutes on Kubernetes, else 2.",
    )
    idle_s: float = Field(60, ge=0, description="A SLURM job or a pod that is not needed for this long is given back.")
    slurm: SlurmSettings = Field(default_factory=SlurmSettings)
    kubernetes: KubernetesSettings = Field(default_factory=KubernetesSettings)
