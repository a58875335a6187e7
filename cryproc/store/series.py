"""Groups whose arrays run along a recording's time: features, scores and F0 contours."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Frames, Variable
from cryproc.store.files import Files
from cryproc.store.groups import ArraySpec, Group, encode_array, encode_chunk
from cryproc.timeline import to_frame

CHUNK_S = 300
"""The length of a stored chunk, which is also the least work that one worker does on a long recording."""
_TIME = {"units": "s", "long_name": "middle of the frame, from the start of the recording"}


def chunk_frames(hop_s: float) -> int:
    return to_frame(CHUNK_S, hop_s)


def chunk_count(frames: int, hop_s: float) -> int:
    return -(-frames // chunk_frames(hop_s))


class Series(Group):
    """Half-precision values for each frame of one recording. Every chunk but the last is full."""

    def __init__(self, files: Files, path: str, hop_s: float | None = None) -> None:
        super().__init__(files, path)
        self.hop_s: float = hop_s or self.attributes["hop_s"]

    @property
    def frame_count(self) -> int:
        return self.arrays["time"]["shape"][0]

    def write_chunk(self, index: int, values: Mapping[str, NDArray[np.float16]], *, middle: float = 0.5) -> str:
        """Store one chunk of each array and return a digest of it. Frame `i` is centred on `(i + middle) * hop_s`."""
        full, count = chunk_frames(self.hop_s), len(next(iter(values.values())))
        rows = full if index else count
        chunks: dict[str, bytes] = {}
        for array, chunk in values.items():
            chunks |= encode_chunk(array, index, chunk, rows)
            self.remember(array, index, chunk)
        content = hashlib.sha256()
        for data in chunks.values():
            content.update(data)
        self.put(chunks | encode_chunk("time", index, (index * full + np.arange(count) + middle) * self.hop_s, rows))
        return content.hexdigest()

    def finish(self, frames: int, variables: Mapping[str, Variable], attributes: Mapping[str, Any]) -> None:
        """Commit the group once all its chunks are written."""
        rows = min(frames, chunk_frames(self.hop_s))
        arrays = {"time": ArraySpec(("time",), (frames,), np.dtype(np.float64), rows, _TIME)}
        chunks: dict[str, bytes] = {}
        for name, variable in variables.items():
            sizes = {"time": frames}
            if variable.axis:
                axis, ticks = variable.axis
                sizes[axis] = len(ticks)
                arrays[axis] = ArraySpec((axis,), ticks.shape, ticks.dtype, len(ticks))
                chunks |= encode_array(axis, ticks, len(ticks))
            # The scale factor makes xarray widen the values. Sums of half-precision numbers overflow at 65,504.
            described = {"long_name": variable.meaning, "units": variable.units, "scale_factor": 1.0}
            arrays[name] = ArraySpec(tuple(sizes), tuple(sizes.values()), np.dtype(np.float16), rows, described)
        self.commit(arrays, {"hop_s": self.hop_s, **attributes}, chunks)

    def frames(self, variables: Sequence[str], start: int, stop: int) -> Frames:
        """Stored features as a model reads them."""
        values = {name: chunk.astype(np.float32) for name, chunk in self.read(variables, start, stop).items()}
        sums = {name: np.asarray(total, np.float64) for name, total in self.attributes["sums"].items()}
        return Frames(values, self.hop_s, sums)
