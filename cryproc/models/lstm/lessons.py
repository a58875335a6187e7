"""What fine-tuning and self-training share: sounds with targets, ways to mix them, and a short training loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from cryproc.features.base import Floats
from cryproc.models.lstm import spectra
from cryproc.models.lstm.muon import Muon
from cryproc.models.lstm.network import BANDS, Network, loss, probabilities
from cryproc.models.lstm.tracks import CRY, OVERLAP, TRACKS

WINDOW_FRAMES = 480
PIECE_FRAMES = 2400
"""Long recordings are cut into pieces of this length (30 s), some of which are held out."""
_BATCH = 8
_TRACK_WEIGHTS = (1.0, 0.5, 1.0, 0.1, 0.2)


@dataclass(frozen=True)
class Clip:
    """Mel `power` (frames, bands) and `targets` (frames, tracks), which may be soft, and are NaN where unknown."""

    power: Floats
    targets: Floats

    @classmethod
    def silence(cls) -> "Clip":
        """A window with nothing in it."""
        return cls(np.zeros((WINDOW_FRAMES, BANDS), np.float32), np.zeros((WINDOW_FRAMES, len(TRACKS)), np.float32))

    def __len__(self) -> int:
        return len(self.power)

    def __getitem__(self, frames: slice | np.ndarray) -> "Clip":
        return Clip(self.power[frames], self.targets[frames])

    def scaled(self, factor: float | Floats) -> "Clip":
        """Louder or quieter, over all or by band."""
        return Clip(self.power * np.asarray(factor, np.float32), self.targets)

    def window(self, rng: np.random.Generator) -> "Clip":
        """`WINDOW_FRAMES` from a random place. A shorter clip is repeated."""
        return self[np.resize(spectra.excerpt(rng, len(self), WINDOW_FRAMES), WINDOW_FRAMES)]


class Pool:
    """Clips to draw windows from, each as often as it is long."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self.clips = clips
        self._ends = np.cumsum([len(clip) for clip in clips])

    def __len__(self) -> int:
        """The number of frames."""
        return int(self._ends[-1]) if self.clips else 0

    def draw(self, rng: np.random.Generator) -> Clip:
        return self.clips[int(np.searchsorted(self._ends, rng.integers(len(self)), "right"))].window(rng)


def overlay(rng: np.random.Generator, first: Clip, second: Clip) -> Clip:
    """Two windows heard together. A track is on where it is on in either; `overlap` becomes unknown."""
    targets = np.maximum(first.targets, second.targets)
    targets[:, OVERLAP] = np.nan
    return Clip(spectra.combine(rng, first.power, second.power), targets)


def cry_loudness(clips: Sequence[Clip]) -> float:
    """The usual total power of a loud moment of crying, or of any sound where there is no crying."""
    levels = np.concatenate([clip.power.sum(axis=1) for clip in clips])
    crying = np.concatenate([clip.targets[:, CRY] > 0.5 for clip in clips])
    return float(np.percentile(levels[crying], 75) if crying.any() else np.percentile(levels, 99))


def answers(network: Network, clips: Sequence[Clip]) -> tuple[Floats, Floats]:
    """The network's probabilities and the targets of all the clips' frames, each of shape (frames, tracks)."""
    found = [probabilities(network, spectra.to_db(clip.power)) for clip in clips]
    return np.concatenate(found), np.concatenate([clip.targets for clip in clips])


def error(network: Network, clips: Sequence[Clip], tracks: Sequence[int]) -> float:
    """1 - F1 over the frames of these tracks that have a target."""
    found, targets = (values[:, tracks] for values in answers(network, clips))
    marked, true = (found > 0.5) & ~np.isnan(targets), targets > 0.5
    return float((marked != true).sum() / max(marked.sum() + true.sum(), 1))


def teach(network: Network, draw: Callable[[], Clip], *, steps: int, rate: float) -> None:
    """Train in place on windows from `draw`, at a rate that warms up briefly and then falls to nothing."""
    optimiser = Muon(network.parameters(), decay=0)
    weights = torch.tensor(_TRACK_WEIGHTS, device=network.device)
    with torch.enable_grad():
        for step in range(steps):
            windows = [draw() for _ in range(_BATCH)]
            log_mel = torch.from_numpy(spectra.to_db(np.stack([window.power for window in windows])))
            targets = torch.from_numpy(np.stack([window.targets for window in windows]))
            network.zero_grad()
            loss(network(log_mel.to(network.device)), targets.to(network.device), weights).backward()
            optimiser.step(rate * min((step + 1) / 10, 1 - step / steps))
