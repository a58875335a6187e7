"""What every front end offers, and the frames that models receive."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Sums = dict[str, NDArray[np.float64]]
"""Statistics of a recording that merge by addition."""


@dataclass(frozen=True)
class Variable:
    """One stored feature. `step` is the precision kept; `axis` names and labels its second dimension, if any."""

    meaning: str
    units: str
    step: float
    axis: tuple[str, NDArray[Any]] | None = None

    def stored(self, values: NDArray[np.floating]) -> NDArray[np.float16]:
        """The values as the store holds them."""
        from cryproc.features.precision import quantised  # Readers of a store need not load numba.

        return quantised(values, self.step)


@dataclass(frozen=True)
class Frames:
    """Consecutive frames of one recording, at stored precision, with the statistics of the whole recording."""

    variables: Mapping[str, Floats]
    hop_s: float
    sums: Sums = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.variables.values())))

    def __getitem__(self, name: str) -> Floats:
        return self.variables[name]

    def cut(self, start: int, stop: int) -> "Frames":
        """The frames from `start` to `stop`, sharing memory and statistics."""
        return Frames({name: values[start:stop] for name, values in self.variables.items()}, self.hop_s, self.sums)


class FeatureSet(ABC):
    """A named front end. A frame depends only on the samples within `margin` of its hop, so blocks equal whole."""

    name: ClassVar[str]
    rate_hz: int
    hop: int
    margin: int
    variables: Mapping[str, Variable]
    settings: Mapping[str, Any]
    """Everything that shapes the values, as JSON. It keys the stored features and is saved with each model."""
    summarised: ClassVar[tuple[str, ...]] = ()
    """The variables that `summarise` reads, if not all."""

    @property
    def hop_s(self) -> float:
        return self.hop / self.rate_hz

    @abstractmethod
    def compute(self, padded: Floats) -> Mapping[str, NDArray[np.floating]]:
        """Finite features of `n` frames from `margin + n * hop + margin` samples; time is the first axis."""

    def summarise(self, variables: Mapping[str, Floats]) -> Sums:
        """A few additive statistics of one chunk, from which models normalise a recording."""
        return {}

    def stored(self, padded: Floats) -> dict[str, NDArray[np.float16]]:
        """`compute`, at stored precision."""
        return {name: self.variables[name].stored(values) for name, values in self.compute(padded).items()}

    def frames(self, samples: Floats) -> Frames:
        """The frames of a whole mono signal at `rate_hz`, as a model would read them from the store."""
        padded = np.pad(np.asarray(samples, np.float32), (self.margin, self.margin + -len(samples) % self.hop))
        variables = {name: values.astype(np.float32) for name, values in self.stored(padded).items()}
        return Frames(variables, self.hop_s, self.summarise(variables))


def add_sums(parts: Iterable[Sums]) -> Sums:
    """Merge the statistics of a recording's chunks."""
    total: Sums = {}
    for part in parts:
        for name, values in part.items():
            total[name] = total.get(name, 0) + np.asarray(values, np.float64)
    return total
