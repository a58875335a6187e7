"""Measure `--method coro` with its bundled HMMs, on 10 ms frames pooled over recordings.

    python -m benchmarks.accuracy_coro WARDS DATA [--set NAME=VALUE ...] [--states]

WARDS holds `audio/<site>/*.wav` and `truth/<site>/*.lab`. Of DATA, the `dev` cries and sounds are scored.
`--set` changes a `[coro]` setting. `--states` instead prints the held-out likelihood of each HMM state count.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy_prolongations import decoded
from cryproc.features.coro import RATE_HZ
from cryproc.metrics.frames import Counts, confusion, figures
from cryproc.models.base import Model
from cryproc.models.coro.training import held_out_likelihood
from cryproc.settings import Settings
from cryproc.store.models import load_bundled
from cryproc.timeline import Interval
from training.coro import cry_examples
from training.lstm.corpus import intervals, rows

WARD = "ward: "


def recordings(wards: Path, data: Path) -> Iterator[tuple[str, Path, list[Interval]]]:
    """The group, audio and true cries of each. Sounds of kind `cry` have no times, so only their share is reported."""
    for path in sorted(wards.glob("audio/*/*.wav")):
        yield WARD + path.parent.name, path, intervals(wards / "truth" / path.parent.name / f"{path.stem}.lab")
    for row in rows(data / "cries.csv", "dev"):
        yield "cry clips", data / row["path"], intervals((data / row["path"]).with_suffix(".lab"))
    for row in rows(data / "sounds.csv", "dev"):
        yield f"sounds: {row['kind']}", data / row["path"], []


def compare(model: Model, path: Path, truth: list[Interval], settings: Settings) -> Counts:
    """Confusion counts of the clusters alone, and of the LSTM that they taught: shape (2, 2, 2)."""
    samples = decoded(path, RATE_HZ)
    frames = model.feature_set(settings).frames(samples)
    scores = model.score(frames, settings)
    found = (model.decode({"cry": scores[track]}, frames.hop_s, settings) for track in ("cry_cluster", "cry"))
    return np.array([confusion(truth, each, model.classes, [(0, len(samples) / RATE_HZ)]) for each in found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wards", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--states", action="store_true")
    args = parser.parse_args()
    settings = Settings.model_validate({"coro": dict(pair.split("=") for pair in args.set)})
    if args.states:
        examples = list(cry_examples(args.data, settings, np.random.default_rng(settings.training.seed), rooms=0))
        for states in range(1, 9):
            print(f"{states} states: {held_out_likelihood(examples, states=states, settings=settings):.2f}")
        return

    model = load_bundled("cry", "coro", settings)
    groups = defaultdict(list)
    for group, path, truth in recordings(args.wards, args.data):
        groups[group].append(compare(model, path, truth, settings))
    groups[WARD + "all"] = [counts for group, each in groups.items() if group.startswith(WARD) for counts in each]
    for group, each in sorted(groups.items()):
        clusters, final = np.sum(each, axis=0)
        if final[1].any():
            values = ", ".join(f"{name} {value:.3f}" for name, value in figures(final, 1).items())
            print(f"{group}: {values}; f1 of the clusters alone {figures(clusters, 1)['f1']:.3f}")
        else:
            firing = sum(counts[1, 0, 1] > 0 for counts in each)
            print(f"{group}: {final[0, 1] / final.sum():.1%} of the time marked cry, in {firing} of {len(each)} clips")


if __name__ == "__main__":
    main()
