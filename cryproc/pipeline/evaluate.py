"""Score label files against references."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from cryproc.errors import AudioError, InputProblems, UsageError
from cryproc.io.audio import open_audio
from cryproc.io.audio.source import MOST_DAYS
from cryproc.io.cohort import Recording
from cryproc.io.cohort.listing import extension_of
from cryproc.io.config import Address, Config, load_settings
from cryproc.io.labels import LabelFile
from cryproc.io.location import Location
from cryproc.jobs.work import reading_input
from cryproc.metrics.events import LEAST_OVERLAP, Span, by_span
from cryproc.pipeline.agreement import Comparison, Evaluation, tabulate
from cryproc.pipeline.pairing import Item, Side, Stored, cohort_side, label_side
from cryproc.pipeline.references import read_label_files, time_problems, truth
from cryproc.pipeline.request import check_choice
from cryproc.pipeline.summary import listed
from cryproc.settings import Settings
from cryproc.store.layout import Name
from cryproc.timeline import Interval, merged

_READERS = 8
_COUNTING_RATE_HZ = 8000
_MANIFESTS = (".csv", ".tsv")


def evaluate(
    found: Address,
    reference: Address,
    *,
    audio: Address | None = None,
    task: str | None = None,
    least_overlap: float = LEAST_OVERLAP,
    config: Config = None,
) -> Evaluation:
    """Compare the labels at `found` with those at `reference`, by frame and by event.

    Each is a folder or `s3://` prefix of label files, one such file, a store, a folder of a store's annotations, or a
    manifest. `audio` is an input as `cryproc.run` takes it, and gives the recordings' lengths. The task is `cry`
    unless `found` is a store's annotations of one other task. Raises `UsageError` for bad arguments or labels.
    """
    if not 0 <= least_overlap <= 1:
        raise UsageError("the least overlap is a share of the two events' union, from 0 to 1")
    settings = load_settings(config)
    addresses = Location.parse(found, settings.store), Location.parse(reference, settings.input)
    store, other_store = map(Stored.at, addresses)
    tasks = ([store.task] if store.task else store.ledger.scopes("annotations")) if store else []
    task = task or (tasks[0] if len(tasks) == 1 else "cry")
    check_choice([task], None)
    said, true = _side(addresses[0], store, task, settings), _side(addresses[1], other_store, task, settings)
    sounds = Side([]) if audio is None else cohort_side(Location.parse(audio).url, settings)

    pairs = [
        _Pair(item, said.find(item, true), sounds.find(item, true), task, settings)
        for item in true.items
        if item.recording.labels
    ]
    with ThreadPoolExecutor(_READERS) as pool:
        compared = list(pool.map(_Pair.read, pairs))
    if problems := [problem for pair in pairs for problem in pair.problems]:
        raise InputProblems(dict.fromkeys(problems))
    unscored = {pair.name: pair.unscored for pair in pairs if pair.unscored}
    if not (comparisons := [comparison for comparison in compared if comparison]):
        reasons = listed([f"{name}: {reason}" for name, reason in unscored.items()])
        advice = "Files are paired by their path within each folder" if unscored else "No reference labels that task"
        raise UsageError("\n".join([f"nothing can be scored for --task {task}. {advice}", *reasons]))

    notes = [note for pair in pairs for note in pair.notes]
    if extra := len(said.items) - len({pair.found.name for pair in pairs if pair.found and pair.is_reference}):
        notes.append(f"{extra} recordings of {addresses[0]} have no reference, and are not scored")
    return Evaluation(task, tabulate(comparisons, unscored, task, least_overlap), unscored, notes)


def _side(address: Location, store: Stored | None, task: str, settings: Settings) -> Side:
    if store:
        return store.side(task)
    return cohort_side(address.url, settings) if extension_of(address.name) in _MANIFESTS else label_side(address)


@dataclass
class _Pair:
    """One reference, and what the other arguments hold of its recording. `read` fills in the remaining fields."""

    reference: Item
    found: Item | None
    audio: Item | None
    task: str
    settings: Settings
    is_reference: bool = False
    unscored: str | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> Name:
        return (self.audio or self.reference).name

    def read(self) -> Comparison | None:
        files, true = self._labels(self.reference.recording)
        if true is None:
            self.notes.append(f"{self.name} is passed over: its reference is not a label file for {self.task}")
            return None
        self.is_reference = True
        found_files, said = self._labels(self.found.recording) if self.found else ([], None)
        sources = self.found.recording.labels if self.found else ()
        if sources and not any(source.size for source in sources):  # Audacity's file for "nothing" is an empty .txt.
            said = [], []
        if self.found is None or said is None:
            self.unscored = f"the found file holds no {self.task} labels" if sources else "no found file"
            return None
        items = [item for item in (self.audio, self.found, self.reference) if item]
        duration_s = self._duration_s(items)
        stated = _spans(self.audio) or _spans(self.reference) or (None if true[1] else _spans(self.found))
        if duration_s is None:
            self._check_times([*files, *found_files], stated or ())
        else:
            self.problems += time_problems([*files, *found_files], stated, duration_s, str(self.name))
        # The last, partial frame of the audio is not scored.
        spans = [(0.0, math.inf if duration_s is None else int(duration_s * 100) / 100)]
        for annotated in filter(None, (stated or true[1], said[1])):
            inside = by_span((Interval(*span, "") for span in merged(annotated)), spans)
            spans = [(part.start_s, part.end_s) for parts in inside for part in parts]
        if not spans:
            self.unscored = "the two files have no annotated time in common"
            return None
        infant = next(filter(None, (item.recording.infant for item in items)), self.name.recording)
        return Comparison(self.name, infant, true[0], said[0], spans, self.found.trained_on)

    def _labels(self, recording: Recording) -> tuple[list[LabelFile], tuple[list[Interval], list[Span]] | None]:
        files, problems = read_label_files(recording, self.settings.labels)
        self.problems += problems
        try:
            return files, truth(files, self.task, self.settings.labels)
        except InputProblems as error:
            self.problems += error.problems
            return files, None

    def _duration_s(self, items: Sequence[Item]) -> float | None:
        for _, recording, stored_s, _ in items:
            if stored_s is not None:
                return stored_s
            if recording.size >= 0:
                try:
                    return _length_s(recording.audio)
                except AudioError as error:
                    self.notes.append(f"{recording.audio}: {error}")
        return None

    def _check_times(self, files: Sequence[LabelFile], stated: Sequence[Span]) -> None:
        """Without audio to hold them against, times need only fit the longest recording that can be read."""
        ends = [(str(self.name), end_s) for _, end_s in stated]
        ends += [(file.path, interval.end_s) for file in files for interval in file.intervals]
        ends += [(file.path, end_s) for file in files for _, end_s in file.spans or ()]
        self.problems += [
            f"{path}: a label or span ends after the limit of {MOST_DAYS} days; are the times in seconds?"
            for path, end_s in ends
            if end_s > MOST_DAYS * 86400
        ]


def _spans(item: Item | None) -> Sequence[Span] | None:
    return item.recording.spans if item else None


def _length_s(location: Location) -> float:
    """From the header where that is exact, and otherwise by decoding."""
    with reading_input(location), open_audio(location) as audio:
        if audio.info.seekable and audio.info.duration_s is not None:
            return audio.info.duration_s
        return sum(map(len, audio.blocks(_COUNTING_RATE_HZ))) / _COUNTING_RATE_HZ
