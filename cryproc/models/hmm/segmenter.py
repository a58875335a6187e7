"""The trained system of Naithani et al., figure 4: frames in, a class for each frame out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats, Frames
from cryproc.features.normalisation import silent
from cryproc.models.base import Example
from cryproc.models.hmm.chain import log_likelihoods
from cryproc.models.hmm.network import Network
from cryproc.models.hmm.observations import Recipe, standardise
from cryproc.timeline import UNANNOTATED

_IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class Segmenter:
    """`mean` and `deviation` are those of the training frames. `modelled` names the network's classes."""

    recipe: Recipe
    mean: Floats
    deviation: Floats
    network: Network
    modelled: tuple[str, ...]

    def rows(self, frames: Frames) -> Floats:
        """The standardised observations, shape (frames, features)."""
        return standardise(self.recipe.tracks(frames), self.mean, self.deviation)

    def label(self, frames: Frames) -> tuple[NDArray[np.int16], Floats]:
        """Each frame's class by Viterbi decoding, and the log-likelihood of every class, shape (classes, frames).

        Digital silence is always background.
        """
        log_states = log_likelihoods(self.network.chains, self.rows(frames))
        log_states[:, silent(frames["energy_db"])] = np.where(self.network.class_of_state, _IMPOSSIBLE, 0)[:, None]
        return self.network.viterbi(log_states), self.network.log_classes(log_states)

    def guesses(self, sample: Sequence[Frames]) -> list[Example]:
        """Unlabelled stretches with their Viterbi classes. Digital silence is unannotated."""
        return [
            Example(frames, np.where(silent(frames["energy_db"]), np.int16(UNANNOTATED), self.label(frames)[0]), "")
            for frames in sample
        ]
