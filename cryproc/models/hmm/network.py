"""The classes' HMMs joined into one, and its Viterbi decoding (Naithani et al., sections 2.2 and 2.3)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from hmmlearn import _hmmc  # The compiled recursions alone: unlike hmmlearn's classes, they load no scikit-learn.
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.models.hmm.chain import Chain, Doubles, relative


@dataclass(frozen=True)
class Network:
    """One chain per class, with each class's prior probability.

    `penalty` is added to the log-probability of every change of class. The methods take the states'
    log-likelihoods, shape (states, frames).
    """

    chains: tuple[Chain, ...]
    priors: Doubles
    penalty: float

    @cached_property
    def class_of_state(self) -> NDArray[np.int16]:
        return np.repeat(np.arange(len(self.chains), dtype=np.int16), [len(chain.start) for chain in self.chains])

    @cached_property
    def start(self) -> Doubles:
        return np.concatenate([prior * chain.start for prior, chain in zip(self.priors, self.chains, strict=True)])

    @cached_property
    def transitions(self) -> Doubles:
        matrix = np.tile(self.start * np.exp(self.penalty), (len(self.start), 1))
        for index, chain in enumerate(self.chains):
            own = self.class_of_state == index
            matrix[np.ix_(own, own)] = chain.transitions
        return matrix / matrix.sum(axis=1, keepdims=True)

    def viterbi(self, log_states: Floats) -> NDArray[np.int16]:
        """The class of each frame on the likeliest path."""
        lattice = np.ascontiguousarray(log_states.T, np.float64)
        return self.class_of_state[_hmmc.viterbi(self.start, self.transitions, lattice)[1]]

    def log_classes(self, log_states: Floats) -> Floats:
        """The log-likelihood of each class's best state, shape (classes, frames)."""
        return np.stack([log_states[self.class_of_state == index].max(axis=0) for index in range(len(self.chains))])

    def posteriors(self, log_states: NDArray[np.floating]) -> Doubles:
        """The probability of each state in each frame given all the frames, shape (states, frames)."""
        lattice = np.ascontiguousarray(relative(log_states).T, np.float64)
        _, forward, scales = _hmmc.forward_scaling(self.start, self.transitions, lattice)
        backward = _hmmc.backward_scaling(self.start, self.transitions, lattice, scales)
        return (forward * backward / scales[:, None]).T
