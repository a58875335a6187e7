"""python -m benchmarks.speed WORK [--only GROUP]... [--seed N] [--yamnet FILE] [--wards FOLDER]

WORK is a scratch folder with 35 GB free; its inputs are kept for the next time. Prints Markdown tables.
"""

import argparse
import os
from pathlib import Path

from cryproc.execution.machine import ONE_THREAD

os.environ.update(ONE_THREAD, AWS_EC2_METADATA_DISABLED="true", DO_NOT_TRACK="1")
os.environ.update(PREFECT_SERVER_ANALYTICS_ENABLED="false", PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false")
os.environ.pop("PREFECT_API_URL", None)


def main() -> None:
    from benchmarks.speed import cases
    from benchmarks.speed.inputs import Inputs

    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", action="append", choices=list(cases.GROUPS))
    parser.add_argument("--seed", type=int, default=0, help="of the synthetic audio")
    parser.add_argument("--yamnet", type=Path, help="YAMNet as a .tflite file; needs the `benchmarks` extra")
    parser.add_argument("--wards", type=Path, help="a folder with audio/<site>/*.wav and truth/<site>/*.lab")
    options = parser.parse_args()
    inputs = Inputs(options.work.absolute(), options.seed, options.yamnet, options.wards)
    os.environ["PREFECT_HOME"] = str(inputs.folder / "prefect")
    for name in options.only or cases.GROUPS:
        print(f"\n## {name}\n\n| Case | Result |\n|---|---|")
        for case, result in cases.GROUPS[name](inputs):
            print(f"| {case} | {result} |", flush=True)


if __name__ == "__main__":
    main()
