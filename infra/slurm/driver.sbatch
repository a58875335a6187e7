#!/usr/bin/env bash
#SBATCH --job-name=cryproc
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=1-00:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --output=cryproc-%j.log
#
# The driver of a run, as a job of its own. It submits its workers, and cancels them a minute before its own time is up;
# submitting it again continues the run. With cryproc on the PATH:
#
#   sbatch infra/slurm/driver.sbatch INPUT --out STORE --config settings.toml --workers 64
exec cryproc run --cluster slurm "$@"
