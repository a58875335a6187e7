"""Build sites that are unlike the network's training data, from `dev` cries and sounds.

    python -m benchmarks.unlike_sites DATA OUT [--seed 0] [--sites NAME ...]

writes OUT/audio/<site>/<recording>.wav and the true cries in OUT/truth/<site>/<recording>.lab. These are mixtures,
not hospital audio. Each site hears every `dev` cry once, about 25 minutes in all.
"""

import argparse
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from cryproc.features.base import Floats
from cryproc.synth import room
from cryproc.synth.voice import add
from cryproc.timeline import Interval
from training.lstm import corpus
from training.lstm.corpus import RATE_HZ

SITES = {
    "alarm": "a wailing three-note alarm with a voice-like timbre, several times a minute",
    "toy": "a toy that plays the same recorded meow, laugh and second meow",
    "incubator": "cries through a wall that cuts off above 700 Hz, beside a humming fan",
    "echo": "a hall whose echo lasts 2.2 s and is 3 dB stronger than the direct sound",
    "television": "talk, music, laughter and animals without a break, 3 to 9 dB under the cries",
    "no-cry": "the alarm and the television, and no infant",
}
_CLIPS_PER_RECORDING = 8
_read = cache(corpus.read)


def _at(samples: Floats, level_db: float) -> Floats:
    return room.at_level(samples.astype(np.float32), level_db, rate_hz=RATE_HZ)


def _filtered(samples: Floats, order: int, edges_hz: float | tuple[float, float], kind: str) -> Floats:
    return signal.sosfilt(signal.butter(order, edges_hz, kind, fs=RATE_HZ, output="sos"), samples).astype(np.float32)


def _wailing_alarm(rng: np.random.Generator) -> Floats:
    """A sawtooth through two resonances. It shares no code with the alarms that the network was trained on."""
    notes, pitch_hz = [], rng.uniform(400, 520)
    for length_s in rng.uniform(0.5, 1.0, 3):
        time_s = np.arange(round(length_s * RATE_HZ)) / RATE_HZ
        swell = np.sin(np.pi * time_s / length_s) ** 0.5
        warble = sum(0.012 * np.sin(2 * np.pi * rng.uniform(3, 17) * time_s) for _ in range(3))
        phase = 2 * np.pi * np.cumsum(pitch_hz * rng.uniform(0.9, 1.1) * (0.8 + 0.25 * swell + warble)) / RATE_HZ
        buzz = sum(np.sin(number * phase) / number for number in range(1, 7)) + 0.08 * rng.normal(size=len(phase))
        notes += [buzz * swell, np.zeros(RATE_HZ // 4)]
    sound = np.concatenate(notes)
    return _filtered(sound, 1, (1000, 1500), "bandpass") + _filtered(sound, 1, (2600, 3200), "bandpass")


def recordings(data: Path, site: str, seed: int) -> Iterator[tuple[Floats, list[Interval]]]:
    """The samples, at `RATE_HZ`, and the true cries of each of a site's recordings."""
    rng = np.random.default_rng([seed, zlib.crc32(site.encode())])
    sounds = corpus.rows(data / "sounds.csv", "dev")

    def pick(*kinds: str) -> Floats:
        kind = rng.choice(kinds)
        samples = _read(data / rng.choice([row["path"] for row in sounds if row["kind"] == kind]))
        return samples[rng.integers(max(len(samples) - 7 * RATE_HZ, 1)) :][: 7 * RATE_HZ]

    machine = np.concatenate([pick("cat"), pick("laugh")[: 2 * RATE_HZ], pick("cat")])
    if site != "toy":
        machine = _wailing_alarm(rng)
    clips = rng.permutation([row["path"] for row in corpus.rows(data / "cries.csv", "dev")])
    for first in range(0, len(clips), _CLIPS_PER_RECORDING):
        parts, truth = [], []
        for clip in clips[first : first + _CLIPS_PER_RECORDING]:
            parts.append(np.zeros(round((0.5 + rng.exponential(9)) * RATE_HZ), np.float32))
            offset_s = sum(map(len, parts)) / RATE_HZ
            found = corpus.intervals((data / clip).with_suffix(".lab"))
            truth += [Interval(offset_s + start_s, offset_s + end_s, "cry") for start_s, end_s, _ in found]
            parts.append(_at(_read(data / clip), rng.uniform(-4, 4)))
        mix = np.concatenate([*parts, np.zeros(4 * RATE_HZ, np.float32)])
        minutes = len(mix) / RATE_HZ / 60
        if site == "no-cry":
            mix, truth = np.zeros_like(mix), []

        for _ in range(rng.poisson(4 * minutes)):
            add(mix, _at(pick("speech", "speech", "noise", "alarm"), rng.uniform(-12, 0)), rng.integers(len(mix)))
        if site in ("alarm", "toy", "no-cry"):
            for _ in range(rng.poisson(5 * minutes)):
                add(mix, _at(machine, rng.uniform(-8, 0)), rng.integers(len(mix)))
        if site in ("television", "no-cry"):
            for kinds, level_db in ((("speech",) * 6 + ("laugh", "cat", "noise"), -3), (("music",), -9)):
                programme = np.zeros(0, np.float32)
                while len(programme) < len(mix):
                    programme = np.concatenate([programme, _at(pick(*kinds), level_db - rng.uniform(0, 6))])
                add(mix, _filtered(programme, 2, 300, "highpass"), 0)
        if site == "incubator":
            time_s = np.arange(len(mix)) / RATE_HZ
            hum = sum(np.sin(2 * np.pi * 117 * number * time_s + number**2) / number for number in range(1, 9))
            mix = _at(_filtered(mix, 3, 700, "lowpass"), 0) + _at(hum, -14)
        reverb_s, tail_db = (2.2, 3) if site == "echo" else (0.35, -8)
        mix = room.reverberate(rng, mix, reverb_s=reverb_s, tail_db=tail_db, rate_hz=RATE_HZ)
        floor_db = -rng.uniform(14, 24)
        mix += np.resize(_at(pick("ambience"), floor_db - 3), len(mix))
        mix += _at(room.ventilation(rng, len(mix), rate_hz=RATE_HZ), floor_db - 3)
        yield mix * np.float32(0.03), truth


def write(data: Path, out: Path, sites: list[str], seed: int) -> None:
    for site in sites:
        for folder in ("audio", "truth"):
            (out / folder / site).mkdir(parents=True, exist_ok=True)
        for number, (samples, truth) in enumerate(recordings(data, site, seed)):
            soundfile.write(out / "audio" / site / f"{number:02d}.wav", samples, RATE_HZ, "PCM_24")
            lines = "".join(f"{start_s:.3f}\t{end_s:.3f}\t{label}\n" for start_s, end_s, label in truth)
            (out / "truth" / site / f"{number:02d}.lab").write_text(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sites", nargs="+", choices=SITES, default=list(SITES))
    args = parser.parse_args()
    write(args.data, args.out, args.sites, args.seed)


if __name__ == "__main__":
    main()
