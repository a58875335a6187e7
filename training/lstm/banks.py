"""Sounds rendered once through random speeds, rooms, codecs and clipping, and kept as mel bands for mixing."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import av
import numpy as np
import soxr

from cryproc.features.base import Floats
from cryproc.features.cry import CryFeatures
from cryproc.models.lstm import spectra
from cryproc.models.lstm.tracks import TRACKS
from cryproc.settings.features import FeatureSettings
from cryproc.synth import adults, animals, cry, machines, room
from cryproc.synth.voice import arch, log_uniform, series
from cryproc.timeline import to_classes
from training.lstm import corpus
from training.lstm.corpus import RATE_HZ

FEATURES = CryFeatures(FeatureSettings(rate_hz=RATE_HZ))
"""The same bands and frames as the default front end, at half the cost."""
_SYNTHETIC_S = 7.0


@dataclass(frozen=True)
class Rendering:
    """`amplitude` is the root of mel power, with a loudness of 1. It plays recording `origin` at `speed`.

    Only synthetic cries carry `labels`, shape (frames, 3); a real cry's are looked up by its origin.
    """

    amplitude: np.ndarray
    origin: int = -1
    speed: float = 1.0
    labels: np.ndarray | None = None


Bank = list[Rendering]


def _opus(samples: Floats, bit_rate: int) -> Floats:
    encoder = av.CodecContext.create("libopus", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format, encoder.bit_rate = RATE_HZ, "mono", "flt", bit_rate
    encoder.options = {"application": "voip", "compression_level": "0"}
    frame = av.AudioFrame.from_ndarray(samples[None] * (0.5 / (np.abs(samples).max() + 1e-9)), "flt", "mono")
    frame.sample_rate = RATE_HZ
    decoder = av.CodecContext.create("libopus", "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.layout = "mono"
    packets = encoder.encode(frame) + encoder.encode(None)
    decoded = np.concatenate([part.to_ndarray()[0] for packet in packets for part in decoder.decode(packet)])
    return soxr.resample(decoded.astype(np.float32), 48000, RATE_HZ)[: len(samples)]


def _degrade(rng: np.random.Generator, samples: Floats, *, room_share: float, codec_share: float) -> Floats:
    if rng.random() < room_share:
        reverb_s, tail_db = log_uniform(rng, 0.15, 1.1), rng.triangular(-16, -8, 5)
        samples = room.reverberate(rng, samples, reverb_s=reverb_s, tail_db=tail_db, rate_hz=RATE_HZ)
    if rng.random() < 0.1:
        samples = np.tanh(samples * (log_uniform(rng, 1, 8) / (np.abs(samples).max() + 1e-9)))
    if rng.random() < codec_share:
        samples = _opus(samples, int(rng.integers(6000, 14000)))
    return samples


def _amplitude(samples: Floats) -> np.ndarray:
    power = spectra.to_power(FEATURES.frames(room.at_level(samples, 0, rate_hz=RATE_HZ))["log_mel"])
    return np.sqrt(power / spectra.loudness(power)).astype(np.float16)


def _recorded(
    rng: np.random.Generator,
    data: Path,
    *,
    kind: str,
    copies: int,
    speeds: tuple[float, float],
    room_share: float = 0.6,
    codec_share: float = 0.25,
) -> Iterator[Rendering]:
    for origin, path in enumerate(corpus.training_paths(data, kind)):
        samples = corpus.read(path)
        for _ in range(copies):
            speed = float(np.exp(rng.triangular(np.log(speeds[0]), np.log(speeds).mean(), np.log(speeds[1]))))
            played = soxr.resample(samples, RATE_HZ * speed, RATE_HZ, "MQ")
            degraded = _degrade(rng, played, room_share=room_share, codec_share=codec_share)
            yield Rendering(_amplitude(degraded), origin, speed)


def _synthetic(
    rng: np.random.Generator, data: Path, *, source: Callable[..., Floats], count: int
) -> Iterator[Rendering]:
    for _ in range(count):
        samples = source(rng, duration_s=_SYNTHETIC_S, rate_hz=RATE_HZ)
        yield Rendering(_amplitude(_degrade(rng, samples, room_share=0.7, codec_share=0.25)))


def _synthetic_cries(rng: np.random.Generator, data: Path, *, count: int) -> Iterator[Rendering]:
    for _ in range(count):
        infant = cry.Infant.draw(rng)
        if rng.random() < 0.35:
            # Long, smooth cries are rare among the real ones, and would otherwise be left to the sirens and songs.
            infant = replace(infant, expiration_s=rng.uniform(1, 3.5), hoarseness=0, tremor=rng.uniform(0.1, 0.5))
        samples, found = cry.bout(rng, infant, duration_s=_SYNTHETIC_S, rate_hz=RATE_HZ)
        amplitude = _amplitude(_degrade(rng, samples, room_share=0.6, codec_share=0.25))
        tracks = [to_classes(found, ("", name), hop_s=FEATURES.hop_s, stop=len(amplitude)) for name in TRACKS[:3]]
        yield Rendering(amplitude, labels=np.stack(tracks, axis=1).astype(np.float16))


def _borrowed_meows(rng: np.random.Generator, data: Path, *, count: int) -> Iterator[Rendering]:
    """Meows with the grain of a real voice: single cries, raised to a cat's pitch and made to swell and fade.

    Without them, the network tells cats from infants only by the cats being synthetic.
    """
    units = []
    for path in corpus.training_paths(data, "cry"):
        samples, found = corpus.read(path), corpus.intervals(path.with_suffix(".lab"))
        cuts = (samples[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)] for start_s, end_s, _ in found)
        units += [cut for cut in cuts if 0.6 < len(cut) / RATE_HZ < 2.5]

    def meow() -> tuple[Floats, float]:
        unit = soxr.resample(units[rng.integers(len(units))], RATE_HZ * rng.uniform(1.3, 1.9), RATE_HZ, "MQ")
        swell = arch(len(unit), rng.uniform(0.2, 0.6)) ** 2
        return room.at_level(unit * swell ** rng.uniform(0.3, 0.9), 0, rate_hz=RATE_HZ), rng.uniform(0.5, 2)

    for _ in range(count):
        samples = series(meow, duration_s=2, rate_hz=RATE_HZ)
        yield Rendering(_amplitude(_degrade(rng, samples, room_share=0.6, codec_share=0.1)))


def _steady(rng: np.random.Generator, data: Path, *, count: int) -> Iterator[Rendering]:
    for _ in range(count):
        yield Rendering(_amplitude(room.ventilation(rng, 8 * RATE_HZ, rate_hz=RATE_HZ)))


_RECIPES: dict[str, Callable[[np.random.Generator, Path], Iterator[Rendering]]] = {
    "dry_cry": partial(_recorded, kind="cry", copies=10, speeds=(0.8, 1.25), room_share=0, codec_share=0),
    "cry": partial(_recorded, kind="cry", copies=22, speeds=(0.76, 1.32), room_share=1, codec_share=0.05),
    "speech": partial(_recorded, kind="speech", copies=8, speeds=(0.8, 1.35)),
    "high_speech": partial(_recorded, kind="speech", copies=4, speeds=(1.2, 2.1)),
    "noise": partial(_recorded, kind="noise", copies=18, speeds=(0.6, 1.65), codec_share=0.15),
    "ambience": partial(_recorded, kind="ambience", copies=8, speeds=(0.6, 1.65), room_share=0.2, codec_share=0.15),
    "music": partial(_recorded, kind="music", copies=24, speeds=(0.6, 2.0)),
    "steady": partial(_steady, count=200),
    "synthetic_cry": partial(_synthetic_cries, count=800),
    "synthetic_speech": partial(_synthetic, source=adults.speech, count=200),
    "song": partial(_synthetic, source=adults.song, count=300),
    "alarm": partial(_synthetic, source=machines.alarm, count=1200),
    "siren": partial(_synthetic, source=machines.siren, count=700),
    "synthetic_music": partial(_synthetic, source=machines.music, count=400),
    "cat": partial(_synthetic, source=animals.cat, count=1000),
    "meow": partial(_borrowed_meows, count=2000),
    "bird": partial(_synthetic, source=animals.bird, count=150),
}


def load(data: Path, cache: Path) -> dict[str, Bank]:
    """Every bank, rendering into `cache` those that are not there yet."""
    cache.mkdir(parents=True, exist_ok=True)
    banks = {}
    for name, recipe in _RECIPES.items():
        path = cache / f"{name}.npz"
        if not path.exists():
            _save(path, list(recipe(np.random.default_rng(zlib.crc32(name.encode())), data)))
        with np.load(path) as saved:
            amplitudes = np.split(saved["amplitude"], saved["cuts"])
            labels = np.split(saved["labels"], saved["cuts"]) if len(saved["labels"]) else [None] * len(amplitudes)
            banks[name] = list(map(Rendering, amplitudes, saved["origin"].tolist(), saved["speed"].tolist(), labels))
    return banks


def _save(path: Path, bank: Bank) -> None:
    np.savez(
        path,
        amplitude=np.concatenate([item.amplitude for item in bank]),
        labels=np.concatenate([np.zeros((0, 3)), *(item.labels for item in bank if item.labels is not None)]),
        cuts=np.cumsum([len(item.amplitude) for item in bank])[:-1],
        origin=[item.origin for item in bank],
        speed=[item.speed for item in bank],
    )
