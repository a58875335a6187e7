"""Counts that describe the state of a recording. Those of adjoining spans add up to those of the whole."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Quality:
    """`samples` counts every channel and `frames` one. A cell is a quarter of a second (see `mixing`)."""

    samples: int = 0
    clipped_samples: int = 0
    nonfinite_samples: int = 0
    frames: int = 0
    energy: float = 0.0
    sounding_cells: int = 0
    dead_cells: int = 0
    inverted_cells: int = 0
    decode_errors: int = 0

    def __add__(self, other: "Quality") -> "Quality":
        return Quality(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    def facts(self) -> dict[str, float | int | bool | None]:
        """The columns of a recording's row. `level_db` is RMS against full scale, and None for digital silence.

        A channel counts as dead or inverted when it is so for a quarter of the time that there is sound.
        """
        return {
            "clipped_share": self.clipped_samples / max(self.samples, 1),
            "level_db": 10 * math.log10(self.energy / self.frames) if self.energy else None,
            "nonfinite_samples": self.nonfinite_samples,
            "dead_channel": 4 * self.dead_cells > self.sounding_cells,
            "inverted_channel": 4 * self.inverted_cells > self.sounding_cells,
            "decode_errors": self.decode_errors,
        }
