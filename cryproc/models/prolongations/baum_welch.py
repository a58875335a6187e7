"""Re-estimating a discrete HMM with hmmlearn. Importing this module loads scikit-learn."""

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from cryproc.models.prolongations.codebook import Symbols
from cryproc.models.windows import Doubles
from cryproc.settings.prolongations import ProlongationSettings


class _Preset(CategoricalHMM):
    def _init(self, X: Symbols, lengths: list[int] | None = None) -> None:
        """The parameters are set already, and smoothing answers hmmlearn's warning that they outnumber the data."""


def baum_welch(
    symbols: Symbols, size: int, settings: ProlongationSettings, rng: np.random.Generator
) -> tuple[Doubles, Doubles, Doubles]:
    """Each state's share of the time, the transitions and the emissions, for symbols from 0 to `size`."""
    states = settings.states
    hmm = _Preset(
        states,
        n_features=size,
        n_iter=1,
        transmat_prior=1.1,
        emissionprob_prior=1 + 1e-6,
        params="te",
        implementation="scaling",
    )
    hmm.startprob_ = np.full(states, 1 / states)
    hmm.transmat_ = (np.eye(states) + rng.dirichlet(np.ones(states), states)) / 2
    hmm.emissionprob_ = rng.dirichlet(np.ones(size), states)
    # One iteration a call: under priors the likelihood may dip, which hmmlearn would report as a fault.
    for _ in range(settings.iterations):
        hmm.fit(symbols[:, None])
    return hmm.predict_proba(symbols[:, None]).mean(axis=0), hmm.transmat_, hmm.emissionprob_
