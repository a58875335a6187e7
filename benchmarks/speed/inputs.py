"""Synthetic inputs of every size and format, made once for each seed."""

import io
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import numpy as np
import soundfile as sf
import soxr

import cryproc
from cryproc.features.base import Floats
from cryproc.io.audio import write_wav
from cryproc.io.labels.lab import format_lab
from cryproc.synth.scene import Scene, scene

RATE_HZ = 16000
_SCENES, _SCENE_S = 12, 50
_LONGEST_WAV_MINUTES = 240
_SUBTYPES = {"wav": "PCM_24", "flac": "PCM_24", "mp3": "MPEG_LAYER_III"}


@dataclass
class Inputs:
    folder: Path
    seed: int
    yamnet: Path | None
    wards: Path | None

    @cached_property
    def scenes(self) -> list[Scene]:
        rng = np.random.default_rng(self.seed)
        return [scene(rng, duration_s=_SCENE_S, snr_db=rng.uniform(8, 22)) for _ in range(_SCENES)]

    @cached_property
    def ten_minutes(self) -> Floats:
        return np.concatenate([made.samples for made in self.scenes])

    def fresh(self, name: str = "store") -> Path:
        """A path with nothing at it."""
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def studio(self, files: int, minutes: int, extension: str = "wav") -> Path:
        """Recordings at 48 kHz in stereo, as the papers' recorders made them. `minutes` is a multiple of ten."""

        def write(folder: Path) -> None:
            stereo = soxr.resample(self.ten_minutes, RATE_HZ, 48000)[:, None] * np.float32([1, 0.8])
            subtype, form = _SUBTYPES[extension], "RF64" if minutes > _LONGEST_WAV_MINUTES else extension
            for number in range(files):
                with sf.SoundFile(folder / f"{number}.{extension}", "w", 48000, 2, subtype, format=form) as out:
                    for second in range(minutes * 60):
                        out.write(stereo[(second + 7 * number) % 600 * 48000 :][:48000])

        return self._once(f"studio-{files}x{minutes}-{extension}", write)

    def night(self, hours: int, extension: str = "wav") -> Path:
        """One recording at 16 kHz in mono."""

        def write(folder: Path) -> None:
            if extension == "mp3":
                _looped_mp3(self.ten_minutes, 6 * hours, folder / "night.mp3")
                return
            with sf.SoundFile(folder / f"night.{extension}", "w", RATE_HZ, 1, "PCM_16") as out:
                for _ in range(6 * hours):
                    out.write(self.ten_minutes)

        return self._once(f"night-{hours}-{extension}", write)

    def clips(self, count: int) -> Path:
        """Different clips of 5 s."""

        def write(folder: Path) -> None:
            starts = np.random.default_rng(self.seed).choice(595 * RATE_HZ, count, replace=False)
            for number, start in enumerate(starts):
                (folder / f"{number}.wav").write_bytes(write_wav(self.ten_minutes[start:][: 5 * RATE_HZ], RATE_HZ))

        return self._once(f"clips-{count}", write)

    def labelled(self, names: dict[str, str] | None = None) -> Path:
        """Ten minutes in twelve labelled recordings. `names` keeps only those labels, under other names."""

        def write(folder: Path) -> None:
            for number, made in enumerate(self.scenes):
                labels = made.intervals
                if names:
                    labels = [label._replace(label=names[label.label]) for label in labels if label.label in names]
                (folder / f"{number}.wav").write_bytes(write_wav(made.samples, RATE_HZ))
                (folder / f"{number}.lab").write_bytes(format_lab(sorted(labels)))

        return self._once("-".join(["labelled", *(names or {}).values()]), write)

    @cached_property
    def hmm(self) -> Path:
        """A trained `hmm` model of the default size."""
        store = self.fresh("hmm")
        cryproc.run(self.labelled(), store, method="hmm", measures=False, workers=0, config={"training": {"folds": 0}})
        return store / "models/cry/ward"

    def _once(self, name: str, write: Callable[[Path], None]) -> Path:
        folder = self.folder / f"seed-{self.seed}" / name
        if not folder.exists():
            partial = self.fresh("partial")
            (partial / "ward").mkdir(parents=True)
            write(partial / "ward")
            folder.parent.mkdir(exist_ok=True)
            partial.rename(folder)
        return folder


def _looped_mp3(samples: Floats, times: int, path: Path) -> None:
    """Encoded once and copied, as encoding a night would take minutes."""
    sf.write(encoded := io.BytesIO(), samples, RATE_HZ, format="MP3")
    encoded.seek(0)
    with av.open(encoded) as source, av.open(path, "w") as out:
        stream = out.add_stream_from_template(source.streams.audio[0])
        packets = [(bytes(packet), packet.duration, packet.time_base) for packet in source.demux() if packet.size]
        for number, (content, duration, time_base) in enumerate(packets * times):
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, time_base, *[number * duration] * 2
            out.mux(packet)
