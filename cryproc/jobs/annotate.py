"""Score a recording's stored features with a model, and write its label file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cryproc.features.base import Variable
from cryproc.io.labels.lab import format_lab
from cryproc.jobs.work import Work
from cryproc.models.chunked import Chunked, StoredScores
from cryproc.store import layout, records
from cryproc.store.ledger import Receipt
from cryproc.store.models import load_kept
from cryproc.store.series import Series, chunk_count, chunk_frames


@dataclass
class Annotate(Work):
    """One part scores one chunk. With `scored`, the stored scores are still valid and only decoding is left."""

    task: str
    model_id: str
    feature_set: str
    frames: int
    hop_s: float
    duration_s: float
    scored: bool

    @property
    def cost_s(self) -> float:
        return self.duration_s / 10 if self.scored else self.duration_s

    def begin(self) -> int:
        if self.replaces:
            self.files.delete([layout.annotation(self.task, self.name), layout.segment_record(self.task, self.name)])
            if not self.scored:
                self._scores.delete()
        return 0 if self.scored else chunk_count(self.frames, self.hop_s)

    def part(self, index: int) -> list[str]:
        scores = self._chunked.score(index, partial(self._features.frames, self._chunked.model.variables))
        self._scores.write_chunk(index, {"score": np.column_stack(list(scores.values()))})
        return list(scores)

    def finish(self, parts: Sequence[list[str]]) -> Receipt:
        if parts:
            tracks = Variable("the model's output for each frame", "1", 0, ("track", np.array(parts[0], object)))
            attributes = {**self.name._asdict(), "model": self.model_id, "tracks": parts[0]}
            self._scores.finish(self.frames, {"score": tracks}, attributes)
        findings = self._chunked.decode(self._read_scores, self.duration_s)
        if findings.segments:
            records.write_findings(self.files, layout.segment_record(self.task, self.name), findings)
        self.files.write(layout.annotation(self.task, self.name), format_lab(findings.segments))
        found_s = sum(segment.end_s - segment.start_s for segment in findings.segments)
        return {"segments": len(findings.segments), "found_s": round(found_s, 4)}

    def _read_scores(self, start: int, stop: int) -> StoredScores:
        values = self._scores.read(["score"], start, stop)["score"]
        return dict(zip(self._scores.attributes["tracks"], np.ascontiguousarray(values.T), strict=True))

    @cached_property
    def _chunked(self) -> Chunked:
        model = load_kept(self.files, self.model_id)
        return Chunked(model, self.settings, self.hop_s, self.frames, chunk_frames(self.hop_s))

    @cached_property
    def _features(self) -> Series:
        return Series(self.files, layout.features(self.feature_set, self.name), self.hop_s)

    @cached_property
    def _scores(self) -> Series:
        return Series(self.files, layout.scores(self.task, self.name), self.hop_s)
