"""Measure the bundled network through its array interface, on 10 ms frames pooled over recordings.

    python -m benchmarks.accuracy_lstm DATA WARDS UNLIKE [--tables NAME ...] [--sites NAME ...] [--seed 0]

DATA holds `cries`, `phases` and `sounds`. WARDS and UNLIKE hold `audio/<site>/*.wav` and `truth/<site>/*.lab`, made
from the `dev` split; `benchmarks.unlike_sites` writes the second.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from cryproc.features.base import Floats, Frames
from cryproc.features.cry import CryFeatures
from cryproc.io.audio.arrays import to_mono
from cryproc.metrics.frames import Counts, confusion, figures
from cryproc.models.base import Example, Model
from cryproc.query.clips import SPEECH_LIMIT
from cryproc.settings import Settings
from cryproc.store.models import load_bundled
from cryproc.synth import room
from cryproc.timeline import Interval, Segment, to_classes, to_frame
from training.lstm import corpus

FEATURES = CryFeatures()
HOP_S, RATE_HZ = FEATURES.hop_s, FEATURES.rate_hz
Recording = tuple[Frames, list[Interval]]


def samples_of(path: Path) -> Floats:
    return to_mono(*soundfile.read(path, dtype="float32"), RATE_HZ)


def frames_of(samples: Floats) -> Frames:
    return Frames({"log_mel": FEATURES.frames(samples)["log_mel"]}, HOP_S)


@cache
def folder(audio: Path, truth: Path | None = None, suffix: str = ".lab") -> list[Recording]:
    paths = sorted(path for path in audio.iterdir() if path.suffix in (".wav", ".flac"))
    return [(frames_of(samples_of(p)), corpus.intervals(truth / (p.stem + suffix)) if truth else []) for p in paths]


def found(model: Model, frames: Frames) -> list[Segment]:
    return model.decode(model.score(frames, Settings()), HOP_S, Settings())


def count(model: Model, recordings: Iterable[Recording]) -> Counts:
    parts = [confusion(truth, found(model, one), model.classes, [(0, len(one) * HOP_S)]) for one, truth in recordings]
    return np.sum(parts, axis=0)


def summary(counts: Counts) -> str:
    """Accuracy and the F score of each label; or, with no true cry, the share of time marked."""
    if not counts[1:].any():
        return f"{counts[:, 1:].sum() / counts.sum():.2%} marked"
    scores = [f"{figures(counts, label)['f1']:.3f}" for label in range(1, len(counts))]
    return ", ".join(scores if len(scores) == 1 else [f"{figures(counts)['accuracy']:.3f}", *scores])


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.data, self.wards, self.settings = args.data, args.wards, Settings(training={"seed": args.seed})
        self.cry, self.phases = (load_bundled(task, "lstm", self.settings) for task in ("cry", "phases"))
        roots = {site.name: root for root in (args.wards, args.unlike) for site in sorted(root.glob("audio/*"))}
        self.roots = {name: root for name, root in roots.items() if not args.sites or name in args.sites}

    def site(self, name: str) -> list[Recording]:
        return folder(self.roots[name] / "audio" / name, self.roots[name] / "truth" / name)

    def clips(self) -> list[Recording]:
        return folder(self.data / "cries/dev", self.data / "cries/dev")

    def phase_clips(self) -> list[Recording]:
        return folder(self.data / "phases/dev", self.data / "phases/dev", ".txt")

    def sounds(self, kind: str) -> list[Recording]:
        return folder(self.data / "sounds/dev" / kind)

    def bundled(self) -> None:
        wards = {name: count(self.cry, self.site(name)) for name, root in self.roots.items() if root == self.wards}
        for name, counts in (wards | {"all wards": np.sum(list(wards.values()), axis=0)}).items():
            show(name, summary(counts))
        show("clips", summary(count(self.cry, self.clips())))
        show("phases", summary(count(self.phases, self.phase_clips())))
        show(
            "other cries with a detection", f"{np.mean([bool(found(self.cry, f)) for f, _ in self.sounds('cry')]):.0%}"
        )
        for kind in ("speech", "alarm", "noise", "ambience", "music", "cat", "laugh"):
            show(kind, *(summary(count(model, self.sounds(kind))) for model in (self.cry, self.phases)))
        meows = np.concatenate([samples_of(path) for path in sorted(self.data.glob("sounds/dev/cat/*.flac"))])
        show("cats joined end to end", summary(count(self.cry, [(frames_of(meows), [])])))

    def short_clips(self) -> None:
        for length_s in (0.5, 1, 3):
            length = to_frame(length_s, HOP_S)
            cuts = [
                frames.cut(start := to_frame(cry.start_s, HOP_S), start + length)
                for frames, truth in self.clips()
                for cry in truth
                if cry.end_s - cry.start_s >= length_s
            ]
            whole = [(cut, [Interval(0, length_s, "cry")]) for cut in cuts]
            show(f"{len(cuts)} all-cry cuts of {length_s} s", summary(count(self.cry, whole)))

    def overlap(self) -> None:
        """Each cry clip with a talker over it. A cry counts as spoken over if 0.2 s of it has clear speech."""
        cries, talks = (sorted(self.data.glob(f"{where}/*.flac")) for where in ("cries/dev", "sounds/dev/speech"))
        show("speech level", "cries", "flagged as speech", "prominent")
        for level_db in (None, -20, -10, 0):
            flags = []
            for number, path in enumerate(cries):
                cry = room.at_level(samples_of(path), -30, rate_hz=RATE_HZ)
                talk = room.at_level(np.resize(samples_of(talks[number % len(talks)]), len(cry)), -30, rate_hz=RATE_HZ)
                spoken = FEATURES.frames(talk)["energy_db"] > -40
                mix = cry if level_db is None else cry + talk * np.float32(10 ** (level_db / 20))
                scores = self.cry.score(frames_of(mix), self.settings)
                for segment in self.cry.decode(scores, HOP_S, self.settings):
                    span = slice(*(to_frame(time_s, HOP_S) for time_s in segment[:2]))
                    if spoken[span].sum() * HOP_S >= 0.2:
                        flags.append((scores["speech"][span].max() > SPEECH_LIMIT, segment.prominent))
            show(level_db, len(flags), *(f"{share:.0%}" for share in np.mean(flags, axis=0)))

    def self_training(self) -> None:
        """Self-training hears the audio that it is then scored on, without its labels, as it would in use."""
        show("site", "bundled", "self-trained", "less error", "CPU s", "record")
        cases = [(name, self.cry, self.site(name)) for name in self.roots]
        cases += [("clips", self.cry, self.clips()), ("phases", self.phases, self.phase_clips())]
        for name, model, recordings in cases:
            started = time.process_time()
            result = model.adapt([one for one, _ in recordings], labelled=[], rival=None, settings=self.settings)
            spent_s = time.process_time() - started
            before, after = (count(one, recordings) for one in (model, result.model or model))
            gain = 1 - (1 - figures(after)["f1"]) / (1 - figures(before)["f1"])
            show(name, summary(before), summary(after), f"{gain:.0%}", f"{spent_s:.0f}", result.record)

    def fine_tuning(self) -> None:
        """Labels from half of a site's recordings; scored on the other half, and on sounds from elsewhere."""
        show("labels", "bundled", "fine-tuned", "clips", "speech", "alarms", "CPU s")
        cases: list[tuple[str, Sequence[Recording], Sequence[Recording]]] = []
        for name in self.roots:
            taught, rest = self.site(name)[::2], self.site(name)[1::2]
            cases += [(name, taught, rest), (f"{name}, one recording", taught[:1], rest)]
        for name, taught, rest in cases:
            classes, started = self.cry.classes, time.process_time()
            examples = [Example(f, to_classes(truth, classes, hop_s=HOP_S, stop=len(f)), "") for f, truth in taught]
            model = self.cry.fit(examples, task="cry", classes=classes, start=self.cry, settings=self.settings)
            spent_s = time.process_time() - started
            after = (
                summary(count(model, part)) for part in (rest, self.clips(), *map(self.sounds, ("speech", "alarm")))
            )
            show(name, summary(count(self.cry, rest)), *after, f"{spent_s:.0f}")


TABLES: dict[str, Callable[[Benchmark], None]] = {
    "bundled": Benchmark.bundled,
    "short-clips": Benchmark.short_clips,
    "overlap": Benchmark.overlap,
    "self-training": Benchmark.self_training,
    "fine-tuning": Benchmark.fine_tuning,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("data", "wards", "unlike"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--sites", nargs="+", help="only these ward and unlike sites")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    benchmark = Benchmark(args)
    for table in args.tables:
        print(f"\n{table}")
        TABLES[table](benchmark)


if __name__ == "__main__":
    main()
