"""Measure the `hmm` method through its array interface, on 10 ms frames pooled over recordings.

    python -m benchmarks.accuracy_hmm WARDS_TRAIN WARDS_DEV PHASES [--tables NAME ...] [--seed 0]

Each WARDS folder holds `audio/<site>/*.wav` and `truth/<site>/*.lab`. PHASES holds `train` and `dev`, with an Audacity
label file beside each FLAC file. Models are trained on `train` and scored on `dev`.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from cryproc.features.base import Floats, Frames, add_sums
from cryproc.features.cry import CryFeatures
from cryproc.features.normalisation import summarise
from cryproc.io.audio.arrays import to_mono
from cryproc.metrics.frames import Counts, confusion, figures
from cryproc.models.base import Adaptation, Example
from cryproc.models.hmm.model import HmmModel
from cryproc.settings import Settings
from cryproc.synth import room
from cryproc.tasks import BACKGROUND, TASKS
from cryproc.timeline import Interval, to_classes
from training.lstm.corpus import intervals

FEATURES = CryFeatures()
HOP_S, RATE_HZ = FEATURES.hop_s, FEATURES.rate_hz
VARIANTS: dict[str, dict[str, object]] = {
    "default": {},
    "raw": {"normalisation": "none"},
    "standard": {"normalisation": "standard"},
    "no context": {"features": ["mfcc", "delta", "delta_delta", "f0", "aperiodicity"]},
    "not discriminative": {"discriminative": False},
    "paper": {
        "features": ["mfcc", "aperiodicity"],
        "normalisation": "standard",
        "discriminative": False,
        "penalty": -1,
    },
}
Change = Callable[[Floats, np.random.Generator], Floats]


@dataclass(frozen=True)
class Recording:
    frames: Frames
    truth: list[Interval]

    def classes(self, names: Sequence[str]) -> np.ndarray:
        return to_classes(self.truth, names, hop_s=HOP_S, stop=len(self.frames))

    def only(self, chosen: slice | np.ndarray) -> Frames:
        """Some of the frames, as a file of their own."""
        variables = {name: values[chosen] for name, values in self.frames.variables.items()}
        return Frames(variables, HOP_S, summarise(variables))


@dataclass(frozen=True, eq=False)
class Site:
    name: str
    task: str
    train: list[Recording]
    dev: list[Recording]
    seed: int

    @property
    def classes(self) -> tuple[str, ...]:
        return (BACKGROUND, *TASKS[self.task].labels)

    def examples(self) -> list[Example]:
        return [Example(one.frames, one.classes(self.classes), str(n)) for n, one in enumerate(self.train)]

    def settings(self, variant: str = "default") -> Settings:
        return Settings.model_validate({"hmm": VARIANTS[variant], "training": {"seed": self.seed}})


def read(pairs: Iterable[tuple[Path, Path]], change: Change | None = None) -> list[Recording]:
    rng, recordings = np.random.default_rng(0), []
    for audio, labels in pairs:
        samples = to_mono(*soundfile.read(audio, dtype="float32"), RATE_HZ)
        frames = FEATURES.frames(change(samples, rng) if change else samples)
        kept = {name: frames[name] for name in HmmModel.variables}
        recordings.append(Recording(replace(frames, variables=kept), intervals(labels)))
    return recordings


def ward_files(root: Path, site: str) -> list[tuple[Path, Path]]:
    return [(path, root / "truth" / site / f"{path.stem}.lab") for path in sorted(root.glob(f"audio/{site}/*.wav"))]


def other_room(samples: Floats, rng: np.random.Generator) -> Floats:
    """An echo of 0.5 s, noise 15 dB under the cry, a telephone's band and 20 dB less gain."""
    echoing = room.reverberate(rng, room.at_level(samples, -40, rate_hz=RATE_HZ), reverb_s=0.5, rate_hz=RATE_HZ)
    noisy = echoing + room.ventilation(rng, len(samples), rate_hz=RATE_HZ) * 10 ** (-55 / 20)
    return signal.sosfilt(signal.butter(2, (300, 3400), "bandpass", fs=RATE_HZ, output="sos"), noisy)


@cache
def model(site: Site, variant: str) -> HmmModel:
    return HmmModel.fit(
        site.examples(), task=site.task, classes=site.classes, start=None, settings=site.settings(variant)
    )


def count(trained: HmmModel, recordings: Iterable[Recording]) -> Counts:
    settings = Settings()
    return np.sum(
        [
            confusion(
                one.truth,
                trained.decode(trained.score(one.frames, settings), HOP_S, settings),
                trained.classes,
                [(0, len(one.frames) * HOP_S)],
            )
            for one in recordings
        ],
        axis=0,
    )


def scores(counts: Counts) -> np.ndarray:
    """Accuracy, then the F score of each label."""
    return np.array([figures(counts)["accuracy"], *(figures(counts, n)["f1"] for n in range(1, len(counts)))])


def show(name: str, *cells: np.ndarray | float | str) -> None:
    texts = (cell if isinstance(cell, str) else ", ".join(f"{n:.3f}" for n in np.atleast_1d(cell)) for cell in cells)
    print("|", " | ".join([name, *texts]), "|", flush=True)


def in_place(wards: Sequence[Site], phases: Site) -> None:
    show("Accuracy, F", *(site.name for site in wards), "all wards", "phases")
    for variant in VARIANTS:
        counts = [count(model(site, variant), site.dev) for site in wards]
        show(variant, *map(scores, [*counts, np.sum(counts, axis=0), count(model(phases, variant), phases.dev)]))


def self_trained(source: Site, recordings: Iterable[Recording]) -> Adaptation:
    """Self-training hears the audio that it is scored on, without its labels, as it would in use."""
    heard = [one.frames for one in recordings]
    return model(source, "default").adapt(heard, labelled=source.examples(), rival=None, settings=source.settings())


def across(pairs: Iterable[tuple[Site, Site]]) -> None:
    show("Accuracy, F", "raw", "normalised", "self-trained", "trained in place")
    rows = []
    for source, target in pairs:
        base, adaptation = model(source, "default"), self_trained(source, target.dev)
        models = (model(source, "raw"), base, adaptation.model or base, model(target, "default"))
        rows.append([scores(count(one, target.dev)) for one in models])
        show(f"{source.name} to {target.name}", *rows[-1], "" if adaptation.model else adaptation.record["reason"])
    raw, _, adapted, own = means = np.mean(rows, axis=0)
    show("mean", *means, f"{(adapted[0] - raw[0]) / (own[0] - raw[0]):.0%} of the lost accuracy recovered")


def without_cries(one: Recording) -> Recording:
    return Recording(one.only(~maximum_filter1d(one.classes((BACKGROUND, "cry")) > 0, round(2 / HOP_S))), [])


def cry_free(pairs: Iterable[tuple[Site, Site]]) -> None:
    show("Cries cut out: share marked", "normalised", "self-trained")
    for source, target in pairs:
        free, base = [without_cries(one) for one in target.dev], model(source, "default")
        adaptation = self_trained(source, free)
        shares = (1 - scores(count(one, free))[0] for one in (base, adaptation.model or base))
        show(f"{source.name} to {target.name}", *shares, "" if adaptation.model else adaptation.record["reason"])


def fullest_5_s(one: Recording) -> Recording:
    length = round(5 / HOP_S)
    start = max(int(uniform_filter1d(one.classes((BACKGROUND, "cry")).astype(float), length).argmax()) - length // 2, 0)
    truth = [Interval(start_s - start * HOP_S, end_s - start * HOP_S, label) for start_s, end_s, label in one.truth]
    return Recording(one.only(slice(start, start + length)), truth)


def in_a_quiet_night(one: Recording) -> Recording:
    """Normalised as if the quieter half of the recording went on for a hundred times as long as the whole."""
    quiet = one.only(one.frames["energy_db"] < np.median(one.frames["energy_db"])).sums
    return replace(one, frames=replace(one.frames, sums=add_sums([one.frames.sums, *[quiet] * 200])))


def hard_files(site: Site, files: list[tuple[Path, Path]]) -> None:
    cases = {
        "as recorded": site.dev,
        "30 dB quieter": read(files, lambda samples, _: samples * np.float32(10**-1.5)),
        "followed by as much digital silence": read(files, lambda samples, _: np.pad(samples, (0, len(samples)))),
        "within a quiet night": [in_a_quiet_night(one) for one in site.dev],
        "the 5 s fullest of crying": [fullest_5_s(one) for one in site.dev],
    }
    variants = ("default", "standard", "raw")
    show(f"F1 at {site.name}", *variants)
    for name, recordings in cases.items():
        show(name, *(scores(count(model(site, variant), recordings))[1] for variant in variants))
    free = [without_cries(one) for one in site.dev]
    show("cries cut out: share marked", *(1 - scores(count(model(site, variant), free))[0] for variant in variants))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("wards_train", "wards_dev", "phases"):
        parser.add_argument(name, type=Path)
    tables = ("in-place", "hard-files", "across", "cry-free")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    wards = [
        Site(name, "cry", read(ward_files(args.wards_train, name)), read(ward_files(args.wards_dev, name)), args.seed)
        for name in sorted(path.name for path in (args.wards_train / "audio").iterdir())
    ]
    train, dev = (
        [(path, path.with_suffix(".txt")) for path in sorted(args.phases.glob(f"{split}/*.flac"))]
        for split in ("train", "dev")
    )
    phones = Site("phones", "phases", read(train), read(dev), args.seed)
    if "in-place" in args.tables:
        in_place(wards, phones)
    if "hard-files" in args.tables:
        hard_files(wards[-1], ward_files(args.wards_dev, wards[-1].name))
    if "across" in args.tables:
        across(permutations(wards, 2))
        moved = Site("other room", "phases", read(train, other_room), read(dev, other_room), args.seed)
        across(permutations([phones, moved]))
    if "cry-free" in args.tables:
        cry_free(permutations(wards, 2))


if __name__ == "__main__":
    main()
