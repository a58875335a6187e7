"""Decode a recording once and store its features."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cryproc.errors import AudioError
from cryproc.features import streaming
from cryproc.features.base import FeatureSet, Sums, add_sums
from cryproc.io.audio import Quality
from cryproc.jobs.work import AudioWork, reading_input
from cryproc.store import layout
from cryproc.store.ledger import Receipt
from cryproc.store.series import CHUNK_S, Series, chunk_frames

_USUAL_BYTES_PER_S = 64_000
_LEAST_SHORTFALL_S = 0.2
"""Compressed formats state their length only to a few frames."""


class _Chunk(NamedTuple):
    samples: int
    digest: str
    sums: Sums


class _Part(NamedTuple):
    chunks: list[_Chunk]
    quality: Quality


@dataclass
class Extract(AudioWork):
    """A seekable file has one part for each chunk, and any other file a single part."""

    size: int
    features: FeatureSet

    @property
    def cost_s(self) -> float:
        return self.size / _USUAL_BYTES_PER_S

    def begin(self) -> int:
        if self.replaces:
            self._series.delete()
        return self._parts

    def part(self, index: int) -> _Part:
        features, frames = self.features, chunk_frames(self.features.hop_s)
        start, last = index * frames * features.hop, index == self._parts - 1
        lead = min(features.margin, start)
        stop = None if last else start + frames * features.hop + features.margin
        self._audio.quality = Quality()
        chunks: list[_Chunk] = []
        with reading_input(self.audio):
            blocks = self._audio.blocks(features.rate_hz, start - lead, stop)
            stream = streaming.chunks(features, blocks, chunk_frames=frames, lead=lead)
            for values, samples in itertools.islice(stream, None if last else 1):
                digest = self._series.write_chunk(index + len(chunks), values)
                chunks.append(_Chunk(samples, digest, streaming.summarise(features, values)))
        return _Part(chunks, self._audio.quality)

    def finish(self, parts: Sequence[_Part]) -> Receipt:
        features, info = self.features, self._audio.info
        chunks = [chunk for part in parts for chunk in part.chunks]
        if not chunks:
            raise AudioError("the file holds no sound")
        full = chunk_frames(features.hop_s) * features.hop
        skipped = any(not part.chunks for part in parts[: len(chunks)])
        if skipped or any(chunk.samples != full for chunk in chunks[:-1]):
            raise AudioError("a stretch in the middle cannot be decoded, or the file changed while it was read")
        samples = sum(chunk.samples for chunk in chunks)
        frames, duration_s = -(-samples // features.hop), samples / features.rate_hz
        attributes = {
            **self.name._asdict(),
            "feature_set": features.name,
            "settings": features.settings,
            "duration_s": duration_s,
            "sums": {name: total.tolist() for name, total in add_sums(chunk.sums for chunk in chunks).items()},
        }
        self._series.finish(frames, features.variables, attributes)
        shortfall_s = (info.claimed_duration_s or 0) - duration_s
        facts = {key: getattr(info, key) for key in ("rate_hz", "channels", "codec", "header_repaired", "start_time")}
        facts |= sum((part.quality for part in parts), Quality()).facts()
        return {
            "content": layout.digest([chunk.digest for chunk in chunks]),
            "frames": frames,
            "hop_s": features.hop_s,
            "duration_s": duration_s,
            "facts": facts | {"shortfall_s": round(shortfall_s, 3) if shortfall_s > _LEAST_SHORTFALL_S else 0.0},
        }

    @cached_property
    def _series(self) -> Series:
        return Series(self.files, layout.features(self.features.name, self.name), self.features.hop_s)

    @property
    def _parts(self) -> int:
        info = self._audio.info
        return max(math.ceil((info.duration_s or 0) / CHUNK_S), 1) if info.seekable else 1
