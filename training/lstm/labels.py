"""Frame targets of the training cries."""

from pathlib import Path

import numpy as np
import soundfile

from cryproc.features.base import Floats
from cryproc.models.lstm import spectra
from cryproc.models.lstm.network import Network, probabilities
from cryproc.models.lstm.tracks import CRY, TRACKS
from cryproc.timeline import to_classes, to_frame
from training.lstm import corpus
from training.lstm.banks import FEATURES, Bank


def given(data: Path) -> list[Floats]:
    """Each cry's `cry`, `exp_cry` and `insp_cry` targets, shape (frames, 3); NaN where it has no phase labels."""
    targets = []
    for path in corpus.training_paths(data, "cry"):
        frames = to_frame(soundfile.info(path).duration, FEATURES.hop_s)
        tracks = np.full((frames, 3), np.nan, np.float32)
        phases = data / "phases" / "train" / f"{path.stem}.txt"
        for track, source in enumerate((path.with_suffix(".lab"), phases, phases)):
            if source.exists():
                found = corpus.intervals(source)
                tracks[:, track] = to_classes(found, ("", TRACKS[track]), hop_s=FEATURES.hop_s, stop=frames)
        targets.append(tracks)
    return targets


def complete(targets: list[Floats], teacher: Network, renderings: Bank) -> None:
    """Model-label the phases of the cries that have none, in place.

    The teacher hears each cry at several speeds, and its answers are averaged. Where the given label says `cry`,
    the teacher only has to say which phase it is.
    """
    for origin, tracks in enumerate(targets):
        if not np.isnan(tracks).any():
            continue
        answers = []
        for item in (item for item in renderings if item.origin == origin):
            heard = probabilities(teacher, spectra.to_db(np.square(item.amplitude, dtype=np.float32)))
            frames = ((np.arange(len(tracks)) + 0.5) / item.speed).astype(np.intp)
            answers.append(heard[np.minimum(frames, len(heard) - 1), :3])
        mean = np.mean(answers, axis=0)
        crying = np.maximum(mean[:, CRY], mean[:, 1:].sum(axis=1))
        phases = mean[:, 1:] / np.where(tracks[:, CRY] > 0, crying, 1)[:, None]
        tracks[:, 1:] = phases**1.5 / (phases**1.5 + np.maximum(1 - phases, 0) ** 1.5)
