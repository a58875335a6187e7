"""Sorting a site's unlabelled sound into trusted cries, background, machines and doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.models.lstm import spectra
from cryproc.models.lstm.lessons import Clip, Pool
from cryproc.models.lstm.recurrence import MACHINE_LIKENESS
from cryproc.models.lstm.tracks import CRY
from cryproc.timeline import runs

_DOUBTFUL_LIKENESS = 0.45
_ALONE_LIKENESS = 0.8
"""Above the first, a machine may be sounding. Above the second, nothing sounds with it."""
_SUSPECT = 0.15
_SURE = 0.9
_SURE_FRAMES = 100
"""A bout is trusted if it holds this many sure frames (1.25 s), which is more than one meow or squeak does."""
_PAUSE_FRAMES = 81
"""Suspect frames this close (1 s) belong to one event."""
_LEAST_BACKGROUND_FRAMES = 120
_MIDDLE = np.array([0.45, 0.5, 0.5], np.float32)
"""Within a trusted bout, `cry`, `exp_cry` and `insp_cry` are pushed away from these probabilities."""


@dataclass(frozen=True)
class Heard:
    """One stretch: its mel `power`, a teacher's `tracks`, and each frame's `likeness` to sounds elsewhere."""

    power: Floats
    tracks: Floats
    likeness: Floats


@dataclass(frozen=True)
class Survey:
    """`stretches` is all the sound, with targets; the other pools are cut from it.

    Of the frames that the teacher marks as cry, `trusted` lie in trusted bouts and `doubtful` in neither those nor
    an event with a machine in it.
    """

    stretches: Pool
    cries: Pool
    background: Pool
    machines: Pool
    trusted: int
    doubtful: int

    def other(self, rng: np.random.Generator) -> Clip:
        """A window of the site's sound without crying, or silence if it has none."""
        pool = self.machines if self.machines and (rng.random() < 0.5 or not self.background) else self.background
        return pool.draw(rng) if pool else Clip.silence()


def suspect(tracks: Floats) -> NDArray[np.bool_]:
    """The frames that the network takes, however faintly, for a cry."""
    return spectra.smooth(tracks[:, CRY], 9) > _SUSPECT


def _near(mask: NDArray[np.bool_], frames: int) -> NDArray[np.bool_]:
    return spectra.smooth(mask.astype(np.float32), frames) > 0


def _sharpened(tracks: Floats) -> Floats:
    odds = (tracks * (1 - _MIDDLE)) ** 2
    return odds / (odds + ((1 - tracks) * _MIDDLE) ** 2)


def survey(sample: Sequence[Heard], *, wary: bool) -> Survey:
    """Turn a teacher's answers into targets. If `wary`, the teacher is known to take machines for cries.

    Trusted bouts are sharpened. Machines and quiet stretches become background. What is in doubt keeps the teacher's
    own probability, so that the student has no reason to move there; under a wary teacher it has no target at all.
    """
    stretches, cries, background, machines = [], [], [], []
    trusted = doubtful = 0
    for heard in sample:
        clip = Clip(heard.power, heard.tracks.copy())
        breath, cry, suspects = clip.targets[:, :3], heard.tracks[:, CRY], suspect(heard.tracks)
        machine = heard.likeness > MACHINE_LIKENESS
        sure = (cry > _SURE) & ~machine
        events = _near(suspects, _PAUSE_FRAMES)
        breath[~events] = 0
        for span in (slice(*run) for run in runs(events).tolist()):
            marked, recurs = int((cry[span] > 0.5).sum()), wary and heard.likeness[span].max() > _DOUBTFUL_LIKENESS
            if sure[span].sum() >= _SURE_FRAMES and not recurs:
                breath[span] = _sharpened(breath[span])
                cries.append(clip[span])
                trusted += marked
                continue
            doubtful += 0 if recurs else marked
            if wary:
                breath[span][_near(suspects[span], 9)] = np.nan
        breath[machine] = 0
        if not wary:
            # Where a teacher that knows the machines still marks one, an infant may be crying over it.
            breath[machine & (cry > 0.5) & (heard.likeness < _ALONE_LIKENESS)] = np.nan
        stretches.append(clip)
        machines += [clip[start:stop] for start, stop in runs(_near(machine, _PAUSE_FRAMES)).tolist()]
        quiet = runs(~events).tolist()
        background += [clip[start:stop] for start, stop in quiet if stop - start >= _LEAST_BACKGROUND_FRAMES]
    return Survey(Pool(stretches), Pool(cries), Pool(background), Pool(machines), trusted, doubtful)
