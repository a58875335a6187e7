"""python -m benchmarks.kill_trial [--kills 50] [--outages 2] [--seed 0]

SIGKILL a run's driver, one of its workers or all of it at random moments, on a folder and on MinIO, and kill MinIO
itself. After every blow the tables must be whole, and each store, once resumed, must equal a clean run's.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from tests.support.killing import Trial
from tests.support.services import Minio

_BLOWS_PER_STORE = 6


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--outages", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, stores = np.random.default_rng(options.seed), 0
    with tempfile.TemporaryDirectory() as scratch, Minio(Path(scratch)) as minio:
        os.environ.update(minio.environment, AWS_EC2_METADATA_DISABLED="true")
        os.environ.pop("PREFECT_API_URL", None)
        trial, bucket = Trial(scratch, long_s=620), minio.make_bucket("trial")
        while trial.blows.total() - trial.blows["minio"] < options.kills or trial.blows["minio"] < options.outages:
            on_s3 = stores % 2 == 1
            store = f"{bucket if on_s3 else scratch}/store{stores}"
            # A run survives the loss of a worker and finishes, so that blow is a store's last.
            victims = list(rng.choice(["driver", "all", "alone"], _BLOWS_PER_STORE - 1))
            if on_s3 and trial.blows["minio"] < options.outages:
                victims.insert(rng.integers(len(victims)), "minio")
            moments = np.sort(rng.uniform(0, 0.9, len(victims) + 1) ** 2) * trial.files
            worker_at = rng.integers(1, len(victims) + 1) if stores % 4 > 1 else None
            for number, (victim, files) in enumerate(zip([*victims, "alone"], moments, strict=True)):
                trial.interrupt(store, "worker" if number == worker_at else str(victim), files, minio)
                if number == worker_at:
                    break
            trial.finish(store)
            stores += 1
            print(f"{stores} stores equal the clean one after {dict(trial.blows)}", flush=True)


if __name__ == "__main__":
    main()
