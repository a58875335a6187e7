"""Measure `--task prolongations` on clips of stuttered speech: trained on `train`, scored on `dev`.

    python -m benchmarks.accuracy_prolongations DATA [--times RULE ...] [--seeds 3] [--table] [--cohort OUT]

DATA holds `stutter.csv`, which says only whether a clip is a prolongation or a repetition. The times for training are
derived by a rule: the `whole` clip, its `steady` half second, or its longest `hiss` (clips without one are left out).
`--table` prints the paper's table of codebook size and states. `--cohort` writes the training clips, their label files
by the first rule and a manifest, as input for `cryproc run`.
"""

import argparse
import csv
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from cryproc.features.base import Floats, Frames
from cryproc.features.prolongations import CENTRES_HZ, RATE_HZ, ProlongationFeatures
from cryproc.io.audio import open_audio
from cryproc.io.labels.lab import format_lab
from cryproc.io.location import Location
from cryproc.models.base import Example
from cryproc.models.prolongations.evidence import is_hit
from cryproc.models.prolongations.model import ProlongationModel
from cryproc.settings import Settings
from cryproc.tasks import BACKGROUND
from cryproc.timeline import Interval, runs, to_classes
from training.lstm.corpus import rows

LABEL = "prolongation"
CLASSES = (BACKGROUND, LABEL)
FEATURES = ProlongationFeatures()
PAPER = {
    "vectors": "mfcc",
    "dynamic_range_db": 50,
    "smoothing": 0.001,
    "transition_smoothing": 0,
    "neighbour_smoothing": 0,
    "refine_labels": False,
}
Span = tuple[int, int]


def whole(frames: Frames) -> Span | None:
    return 0, len(frames) - 1


def steady(frames: Frames) -> Span | None:
    """The 22 frames whose first MFCCs vary least, among those within 25 dB of the clip's peak."""
    level_db = 10 * np.log10((10 ** (frames["log_mel"] / 10)).sum(axis=1))
    length = min(22, len(frames))
    faint = np.median(sliding_window_view(level_db, length), axis=1) < level_db.max() - 25
    variance = sliding_window_view(frames["mfcc"][:, :8], length, axis=0).var(axis=2).sum(axis=1)
    start = int(np.lexsort((variance, faint))[0])
    return start, start + length


def hiss(frames: Frames) -> Span | None:
    """The longest run, if it lasts 0.3 s, with 40% of its power above 2.5 kHz and within 35 dB of the clip's peak."""
    power = 10 ** (frames["log_mel"] / 10)
    total = power.sum(axis=1)
    hissing = (power[:, CENTRES_HZ > 2500].sum(axis=1) > 0.4 * total) & (total > total.max() / 10**3.5)
    long = [(a, b) for a, b in runs(uniform_filter1d(hissing.astype(float), 5) > 0.5).tolist() if b - a >= 13]
    return max(long, key=lambda span: span[1] - span[0], default=None)


RULES: dict[str, Callable[[Frames], Span | None]] = {"whole": whole, "steady": steady, "hiss": hiss}


class Clip(NamedTuple):
    path: Path
    speaker: str
    prolonged: bool
    frames: Frames

    def labels(self, rule: str) -> list[Interval] | None:
        """None where the rule finds nothing in a prolongation."""
        if not self.prolonged:
            return []
        span = RULES[rule](self.frames)
        return None if span is None else [Interval(span[0] * FEATURES.hop_s, span[1] * FEATURES.hop_s, LABEL)]


def decoded(path: Path, rate_hz: int) -> Floats:
    with open_audio(Location.parse(path)) as audio:
        return np.concatenate(list(audio.blocks(rate_hz)))


def load(data: Path, split: str) -> list[Clip]:
    return [
        Clip(path := data / row["path"], row["speaker"], row["label"] == LABEL, FEATURES.frames(decoded(path, RATE_HZ)))
        for row in rows(data / "stutter.csv", split)
    ]


def fit(clips: Sequence[Clip], rule: str, settings: Settings) -> ProlongationModel:
    examples = [
        Example(clip.frames, to_classes(labels, CLASSES, hop_s=FEATURES.hop_s, stop=len(clip.frames)), clip.speaker)
        for clip in clips
        if (labels := clip.labels(rule)) is not None
    ]
    return ProlongationModel.fit(examples, task="prolongations", classes=CLASSES, start=None, settings=settings)


def firing(model: ProlongationModel, clips: Sequence[Clip], settings: Settings) -> str:
    fired: dict[bool, list[bool]] = {True: [], False: []}
    for clip in clips:
        stored = {name: track.astype(np.float16) for name, track in model.score(clip.frames, settings).items()}
        fired[clip.prolonged].append(bool(model.decode(stored, FEATURES.hop_s, settings)))
    found, false = (f"{sum(each)}/{len(each)} ({np.mean(each):.1%})" for each in fired.values())
    return f"found {found}, repetitions firing {false}, threshold {model.trained.threshold:.1f}"


def paper_table(train: Sequence[Clip], dev: Sequence[Clip]) -> None:
    """The paper's configuration and hit rule, on the clips in which the `hiss` rule finds a fricative."""
    tests = [(clip.frames, labels[0]) for clip in dev if (labels := clip.labels("hiss"))]
    chance = np.mean([(truth.end_s - truth.start_s) / (len(frames) * frames.hop_s) for frames, truth in tests])
    print(f"Hits in {len(tests)} clips, in percent; a random instant gets {chance:.0%}. States: 5, 8, 10, 15")
    for size in (30, 38, 64, 128, 256, 512):
        shares = []
        for states in (5, 8, 10, 15):
            settings = Settings.model_validate({"prolongations": PAPER | {"codebook_size": size, "states": states}})
            model = fit([clip for clip in train if clip.prolonged], "hiss", settings)
            shares.append(np.mean([is_hit(model.score(each, settings), truth, each.hop_s) for each, truth in tests]))
        print(size, *(f"{100 * share:.0f}" for share in shares), sep=" | ")


def write_cohort(clips: Sequence[Clip], rule: str, out: Path) -> None:
    (out / "stutter").mkdir(parents=True, exist_ok=True)
    with (out / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        manifest = csv.writer(file)
        manifest.writerow(["path", "site", "infant"])
        for clip in clips:
            if (labels := clip.labels(rule)) is not None:
                shutil.copyfile(clip.path, out / "stutter" / clip.path.name)
                (out / "stutter" / f"{clip.path.stem}.lab").write_bytes(format_lab(labels))
                manifest.writerow([f"stutter/{clip.path.name}", "stutter", clip.speaker])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--times", nargs="+", choices=RULES, default=list(RULES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--paper", action="store_true", help="use the paper's configuration")
    parser.add_argument("--table", action="store_true")
    parser.add_argument("--cohort", type=Path)
    args = parser.parse_args()
    train = load(args.data, "train")
    if args.cohort:
        write_cohort(train, args.times[0], args.cohort)
        return
    dev = load(args.data, "dev")
    if args.table:
        paper_table(train, dev)
        return
    for rule in args.times:
        for seed in range(args.seeds):
            settings = Settings.model_validate(
                {"prolongations": PAPER if args.paper else {}, "training": {"seed": seed}}
            )
            print(f"{rule}, seed {seed}: {firing(fit(train, rule, settings), dev, settings)}")


if __name__ == "__main__":
    main()
