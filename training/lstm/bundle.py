"""Make trained weights the package's bundled model."""

import argparse
from pathlib import Path

from safetensors.numpy import load_file

import cryproc
from cryproc.models.lstm.model import LstmModel
from cryproc.settings import Settings
from cryproc.store.models import model_files
from cryproc.tasks import BACKGROUND


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="a safetensors file from training.lstm.train")
    model = LstmModel("cry", (BACKGROUND, "cry"), load_file(parser.parse_args().weights))
    folder = Path(cryproc.__file__).parent / "bundled" / LstmModel.bundled
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in model_files(model, "lstm", Settings()).items():
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    main()
