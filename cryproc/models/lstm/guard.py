"""The check, with no labels from the user, that a self-trained network is no worse than the one it would replace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cryproc.models.lstm import spectra
from cryproc.models.lstm.lessons import answers, error, overlay
from cryproc.models.lstm.network import Network
from cryproc.models.lstm.rehearsal import Rehearsal
from cryproc.models.lstm.survey import Survey
from cryproc.models.lstm.tracks import CRY

_REMIXES = 40
_SURE = 0.95
_LEAST_GAIN = 0.1
_CLEARLY_REMOVED = 0.01
_MOST_LOST = 0.02
_MOST_INVENTED = 0.003
_MOST_GROWTH = 1.2


@dataclass(frozen=True)
class Marks:
    """How a network does on sound that the student was not self-trained on. All are shares of frames.

    `remix_error` is 1 - F1 where known cries are mixed into the site's cry-free sound. On the site's sound as it is,
    `marked` is the share marked as cry, `lost` the share of sure cries missed, and `invented` the share of sure
    background marked.
    """

    remix_error: float
    marked: float
    lost: float
    invented: float


class Guard:
    """A fixed examination, made from held-out stretches and from synthetic cries that training does not hear."""

    def __init__(
        self, rng: np.random.Generator, held_out: Survey, known: Rehearsal, *, loudness: float, tracks: Sequence[int]
    ) -> None:
        self._stretches, self._tracks = held_out.stretches.clips, list(tracks)
        cries = [known.cries.draw(rng).scaled(loudness) for _ in range(_REMIXES // 2)]
        cries += [held_out.cries.draw(rng) for _ in range(_REMIXES if held_out.cries else 0)]
        self._remixes = [overlay(rng, cry, held_out.other(rng).scaled(spectra.gain(rng, -3, 6))) for cry in cries]
        self._remixes += [held_out.other(rng) for _ in range(_REMIXES)]

    def examine(self, network: Network) -> Marks:
        found, targets = (tracks[:, CRY] for tracks in answers(network, self._stretches))
        return Marks(
            remix_error=round(error(network, self._remixes, self._tracks), 4),
            marked=_share(found > 0.5),
            lost=_share(found[targets > _SURE] <= 0.5),
            invented=_share(found[targets == 0] > 0.5),
        )


def objection(student: Marks, rival: Marks, teacher: Marks) -> str | None:
    """Why the student must not replace the rival, if there is a reason. The rival may be the teacher itself."""
    removed = max(rival.invented - student.invented, 0)
    if student.remix_error >= (1 if removed > _CLEARLY_REMOVED else 1 - _LEAST_GAIN) * rival.remix_error:
        return "it is hardly or no better at finding known cries mixed into the site's own sound"
    # Some "sure cries" beside a machine are the machine, so three false frames removed excuse one of them lost.
    excused = removed / (3 * rival.marked) if rival.marked else 0
    if student.lost > rival.lost + _MOST_LOST + excused:
        return "it misses cries that were found with confidence before"
    if student.invented > rival.invented + _MOST_INVENTED or student.marked > _MOST_GROWTH * teacher.marked:
        return "it marks more of the site's background as cry"
    return None


def _share(mask: np.ndarray) -> float:
    return round(float(mask.sum() / max(len(mask), 1)), 4)
