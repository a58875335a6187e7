"""One discrete HMM: hmmlearn trains it, and its likelihood is taken over sliding windows (section 4)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cryproc.models.prolongations.codebook import Symbols
from cryproc.models.windows import Doubles, centred_windows, window_log_likelihoods
from cryproc.settings.prolongations import ProlongationSettings

W = dict(tp=0.0)


class DiscreteHmm(NamedTuple):
    """Probabilities of shape (states,), (states, states) and (states, symbols)."""

    start: Doubles
    transitions: Doubles
    emissions: Doubles

    def curve(self, symbols: Symbols, window: int) -> Doubles:
        """The log-likelihood of the `window` symbols around each one."""
        log_emissions = centred_windows(np.log(self.emissions).T[symbols], window)
        return window_log_likelihoods(log_emissions, self.start, self.transitions)


def train_hmm(
    sequences: Sequence[Symbols], neighbours: Doubles, settings: ProlongationSettings, rng: np.random.Generator
) -> DiscreteHmm:
    """Baum-Welch from random probabilities, then smoothing. `neighbours` is the codebook's `neighbour_shares`."""
    from hmmlearn.hmm import CategoricalHMM

    symbols, lengths = np.concatenate(sequences)[:, None], [len(sequence) for sequence in sequences]
    states, size = settings.states, len(neighbours)
    hmm = CategoricalHMM(
        states,
        n_features=size,
        n_iter=settings.iterations,
        transmat_prior=1.1,
        emissionprob_prior=1 + 1e-6,
        params="te",
        init_params="",
        implementation="scaling",
    )
    hmm.startprob_ = np.full(states, 1 / states)
    hmm.transmat_ = (np.eye(states) + rng.dirichlet(np.ones(states), states)) / 2
    hmm.emissionprob_ = rng.dirichlet(np.ones(size), states)
    hmm.fit(symbols, lengths)
    # A window starts anywhere in a sound, so each state starts it as often as that state is occupied.
    occupancy = hmm.predict_proba(symbols, lengths).mean(axis=0)
    emissions = (1 - settings.smoothing) * hmm.emissionprob_ @ neighbours + settings.smoothing / size
    return DiscreteHmm(occupancy, (1 - W["tp"]) * hmm.transmat_ + W["tp"] * occupancy, emissions)
