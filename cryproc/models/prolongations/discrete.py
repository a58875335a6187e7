"""One discrete HMM: hmmlearn trains it, and its likelihood is taken over sliding windows (section 4)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cryproc.models.prolongations.codebook import Symbols
from cryproc.models.windows import Doubles, centred_windows, window_log_likelihoods
from cryproc.settings.prolongations import ProlongationSettings


class DiscreteHmm(NamedTuple):
    """Probabilities of shape (states,), (states, states) and (states, symbols)."""

    start: Doubles
    transitions: Doubles
    emissions: Doubles

    def curve(self, symbols: Symbols, window: int) -> Doubles:
        """The log-likelihood of the `window` symbols around each one."""
        log_emissions = centred_windows(np.log(self.emissions).T[symbols], window)
        return window_log_likelihoods(log_emissions, self.start, self.transitions)


def curves(hmms: Sequence[DiscreteHmm], symbols: Symbols, audible: NDArray[np.bool_], window: int) -> Doubles:
    """Each model's curve, shape (models, frames). Where nothing is audible, none beats the first, the background."""
    values = np.array([hmm.curve(symbols, window) for hmm in hmms])
    return np.where(audible, values, np.minimum(values, values[0]))


def train_hmm(
    sequences: Sequence[Symbols], neighbours: Doubles, settings: ProlongationSettings, rng: np.random.Generator
) -> DiscreteHmm:
    """Baum-Welch from random probabilities, then smoothing. `neighbours` is the codebook's `neighbour_shares`."""
    from cryproc.models.prolongations.baum_welch import baum_welch

    size = len(neighbours)
    occupancy, transitions, emissions = baum_welch(np.concatenate(sequences), size, settings, rng)
    # A window starts anywhere in a sound, so each state starts it as often as that state is occupied.
    return DiscreteHmm(
        occupancy,
        (1 - settings.transition_smoothing) * transitions + settings.transition_smoothing * occupancy,
        (1 - settings.smoothing) * emissions @ neighbours + settings.smoothing / size,
    )
