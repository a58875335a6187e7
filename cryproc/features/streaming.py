"""Turn a stream of samples into chunks of features, in bounded memory."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import FeatureSet, Floats, Sums

_FRAMES_AT_ONCE = 2000
"""Few enough that the samples and every temporary array stay in the processor's cache."""

Chunk = tuple[dict[str, NDArray[np.float16]], int]
"""Stored features, and the number of samples that they cover."""


def chunks(features: FeatureSet, blocks: Iterable[Floats], *, chunk_frames: int, lead: int = 0) -> Iterator[Chunk]:
    """Features of mono samples at `features.rate_hz`; every chunk but the last has `chunk_frames` frames.

    The first `lead` samples, at most `features.margin`, come before the first frame. Silence surrounds the stream.
    """
    hop, margin, stream = features.hop, features.margin, iter(blocks)
    held = np.zeros(margin - lead, np.float32)
    while True:
        parts, covered = [], 0
        for first in range(0, chunk_frames, _FRAMES_AT_ONCE):
            most = min(_FRAMES_AT_ONCE, chunk_frames - first) * hop
            held = top_up(held, stream, most + 2 * margin)
            samples = min(len(held) - margin, most)
            if samples <= 0:
                break
            size = samples + -samples % hop + 2 * margin
            parts.append(features.stored(held[:size] if len(held) >= size else np.pad(held, (0, size - len(held)))))
            held, covered = held[most:], covered + samples
        if not parts:
            return
        yield {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, covered


def top_up(held: Floats, stream: Iterator[Floats], size: int) -> Floats:
    """`held`, extended to at least `size` samples or to the end of the stream."""
    blocks, missing = [held], size - len(held)
    while missing > 0 and (block := next(stream, None)) is not None:
        blocks.append(block)
        missing -= len(block)
    return np.concatenate(blocks) if len(blocks) > 1 else held


def summarise(features: FeatureSet, values: Mapping[str, NDArray[np.float16]]) -> Sums:
    """A chunk's statistics, from its stored values."""
    return features.summarise({name: values[name].astype(np.float32) for name in features.summarised or values})
