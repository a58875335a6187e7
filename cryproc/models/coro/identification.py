"""Stage 4: HMMs say which clusters are cry (section 2.5)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.models.coro.clusters import Labels
from cryproc.models.hmm.chain import Chain, Doubles, log_likelihoods
from cryproc.models.windows import centred_windows, window_log_likelihoods
from cryproc.settings.coro import CoroSettings

_LARGEST_RATIO = 8.0
"""No one window counts for more in its cluster's mean."""


def likelihood_ratios(
    cry: Chain, backgrounds: Sequence[Chain], rows: Floats, *, length: int, centres: slice
) -> Doubles:
    """For the windows of `length` rows around `centres`: how much likelier cry is than any background, in log a row."""
    own, *others = (
        window_log_likelihoods(
            centred_windows(log_likelihoods((chain,), rows).T, length)[centres], chain.start, chain.transitions
        )
        for chain in (cry, *backgrounds)
    )
    return (own - np.max(others, axis=0)) / length


def cry_windows(labels: Labels, ratios: Doubles, settings: CoroSettings) -> NDArray[np.bool_]:
    """Which windows of one tone unit lie in a cry cluster."""
    means = np.bincount(labels, np.clip(ratios, -_LARGEST_RATIO, _LARGEST_RATIO)) / np.bincount(labels)
    chosen = (means > settings.cluster_threshold) & (means.max() > settings.seed_threshold)
    if settings.cry_clusters == "best":
        chosen &= means == means.max()
    return chosen[labels]
