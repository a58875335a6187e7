"""Make trained weights the package's bundled model."""

import argparse
from pathlib import Path

import cryproc
from cryproc.models.lstm.model import LstmModel
from cryproc.models.lstm.tracks import CRY, TRACKS
from cryproc.settings import Settings
from cryproc.store.models import model_files
from cryproc.tasks import BACKGROUND
from training.lstm.train import averaged

_CRY_OFFSET = 0.3
"""Added to the logit of `cry`, so that a threshold of 0.5 gives about the best F score on `dev`."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, nargs="+", help="files from training.lstm.train, which are averaged")
    weights = averaged(parser.parse_args().weights)
    weights["output.bias"].reshape(-1, len(TRACKS))[:, CRY] += _CRY_OFFSET
    model = LstmModel("cry", (BACKGROUND, "cry"), weights)
    folder = Path(cryproc.__file__).parent / "bundled" / LstmModel.bundled
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in model_files(model, "lstm", Settings()).items():
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    main()
