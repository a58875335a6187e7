"""Entry points for `prefect deploy`; see prefect.yaml beside this file."""

from cryproc.orchestration.deployments import evaluate, nightly, retrain

__all__ = ["evaluate", "nightly", "retrain"]
