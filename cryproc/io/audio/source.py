"""What every decoder offers, and the limits that all of them share."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cryproc.errors import AudioError

MOST_CHANNELS = 256
LOWEST_RATE_HZ = 1000
HIGHEST_RATE_HZ = 768_000
MOST_DAYS = 31


@dataclass(frozen=True)
class AudioInfo:
    """What the header says. Past the stated limits it raises AudioError.

    `duration_s` is exact where the file is `seekable`, that is, where any span can be decoded on its own; otherwise
    it is an estimate. `claimed_duration_s` is what the header promised, if it promised anything.
    """

    rate_hz: int
    channels: int
    codec: str
    duration_s: float | None
    seekable: bool
    header_repaired: bool = False
    claimed_duration_s: float | None = None
    start_time: str | None = None

    def __post_init__(self) -> None:
        check_layout(self.rate_hz, self.channels)
        if self.seekable:
            check_duration(self.duration_s or 0)


class Source(Protocol):
    """Samples at the file's own rate."""

    info: AudioInfo

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        """Finite samples, shape (stop - start, channels), with full scale at 1. Fewer come only at the end."""

    def faults(self, start: int, stop: int) -> tuple[int, int]:
        """How many non-finite samples, and how many damaged places, the last `read` silenced within this part of it."""


def check_layout(rate_hz: int, channels: int) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise AudioError(f"the sample rate is {rate_hz} Hz; {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz can be read")
    if not 1 <= channels <= MOST_CHANNELS:
        raise AudioError(f"the audio has {channels} channels; 1 to {MOST_CHANNELS} can be read")


def check_duration(duration_s: float) -> None:
    if duration_s > MOST_DAYS * 86400:
        raise AudioError(f"the recording is longer than the limit of {MOST_DAYS} days; split it")
