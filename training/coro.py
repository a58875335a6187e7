"""Train the HMMs that ship with `--method coro`.

    python -m training.coro DATA [--out cryproc/bundled/coro]

DATA holds `cries.csv` and `sounds.csv`. Only their `train` rows are read, and of the sounds only those whose licence
allows it. The cry HMM learns from 21 s: half a second from each of 42 infants, heard clean and in synthetic rooms.
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from cryproc.features.base import Floats
from cryproc.features.coro import RATE_HZ, CoroFeatures
from cryproc.models.base import Example
from cryproc.models.coro.model import CoroModel
from cryproc.models.coro.training import CLEAN_RANGE_DB
from cryproc.settings import Settings
from cryproc.store.models import model_files
from cryproc.synth import machines
from cryproc.synth.room import at_level, reverberate, ventilation
from cryproc.tasks import BACKGROUND
from cryproc.timeline import UNANNOTATED, Interval, to_classes
from training.lstm.corpus import intervals, read, rows, training_paths

CLASSES = (BACKGROUND, "cry")
INFANTS = 42
SAMPLE_S = 0.5
SPEED = 0.12
ROOMS = 8
SOUND_S = 6
RECORDED_S = {"speech": SOUND_S, "noise": SOUND_S, "ambience": SOUND_S, "music": 60}
SYNTHETIC = {machines.alarm: 120, machines.siren: 40, machines.music: 40}


def in_room(samples: Floats, rng: np.random.Generator) -> Floats:
    echoing = reverberate(rng, at_level(samples, -26, rate_hz=RATE_HZ), reverb_s=rng.uniform(0.1, 0.7), rate_hz=RATE_HZ)
    return echoing + ventilation(rng, len(echoing), rate_hz=RATE_HZ) * np.float32(10 ** (-rng.uniform(29, 55) / 20))


def cry_samples(data: Path, settings: Settings, rng: np.random.Generator) -> Iterator[tuple[Floats, Interval]]:
    """A clip of each infant, and a random stretch of its labelled cry that is mostly loud."""
    features = CoroFeatures(settings.coro)
    length = round(SAMPLE_S / features.hop_s)
    clips = list({row["infant"]: data / row["path"] for row in rows(data / "cries.csv", "train")}.values())
    for clip in (clips[index] for index in rng.permutation(len(clips))):
        samples = read(clip, RATE_HZ)
        energy_db = features.frames(samples)["energy_db"]
        labels = intervals(clip.with_suffix(".lab"))
        inside = to_classes(labels, CLASSES, hop_s=features.hop_s, stop=len(energy_db)) == 1
        clean = sliding_window_view(inside & (energy_db > energy_db.max() - CLEAN_RANGE_DB), length).mean(axis=1) >= 0.8
        if clean.any():
            start_s = rng.choice(np.flatnonzero(clean)) * features.hop_s
            yield samples, Interval(start_s, start_s + SAMPLE_S, "cry")


def cry_examples(data: Path, settings: Settings, rng: np.random.Generator, *, rooms: int = ROOMS) -> Iterator[Example]:
    """Each sample as it is, and played a little faster or slower in other rooms. The rest of its clip is unused."""
    features = CoroFeatures(settings.coro)
    for infant, (samples, sample) in enumerate(list(islice(cry_samples(data, settings, rng), INFANTS))):
        for room in range(rooms + 1):
            speed = rng.uniform(1 - SPEED, 1 + SPEED) if room else 1
            frames = features.frames(
                in_room(soxr.resample(samples, RATE_HZ * speed, RATE_HZ), rng) if room else samples
            )
            classes = to_classes([sample], CLASSES, hop_s=features.hop_s * speed, stop=len(frames))
            yield Example(frames, np.where(classes, classes, np.int16(UNANNOTATED)), str(infant))


def other_sounds(data: Path, rng: np.random.Generator) -> Iterator[Floats]:
    for kind, length_s in RECORDED_S.items():
        for path in training_paths(data, kind):
            yield read(path, RATE_HZ)[: RATE_HZ * length_s]
    for source, count in SYNTHETIC.items():
        for _ in range(count):
            yield source(rng, duration_s=SOUND_S, rate_hz=RATE_HZ)


def background_examples(data: Path, settings: Settings, rng: np.random.Generator) -> Iterator[Example]:
    features = CoroFeatures(settings.coro)
    for sound in other_sounds(data, rng):
        frames = features.frames(in_room(sound, rng) if rng.random() < 0.7 else sound)
        yield Example(frames, np.zeros(len(frames), np.int16), "none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "cryproc" / "bundled" / "coro")
    args = parser.parse_args()
    settings = Settings()
    rng = np.random.default_rng(settings.training.seed)
    examples = [*cry_examples(args.data, settings, rng), *background_examples(args.data, settings, rng)]
    model = CoroModel.fit(examples, task="cry", classes=CLASSES, start=None, settings=settings)
    args.out.mkdir(parents=True, exist_ok=True)
    for name, content in model_files(model, "coro", settings).items():
        (args.out / name).write_bytes(content)


if __name__ == "__main__":
    main()
