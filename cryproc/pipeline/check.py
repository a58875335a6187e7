"""What a run would meet, from headers and label files alone."""

import hashlib
import tempfile
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from cryproc.errors import AudioError, CryprocError, InputProblems, StoreError
from cryproc.io.audio import open_audio
from cryproc.io.cohort import Recording
from cryproc.io.location import Location
from cryproc.jobs.work import reading_input
from cryproc.pipeline.references import read_label_files, time_problems, truth
from cryproc.pipeline.run import find_cohort
from cryproc.report.wording import duration
from cryproc.settings import Settings
from cryproc.store import layout
from cryproc.store.files import SCRATCH, Files

_READERS = 8
_PROBE_RATE_HZ, _PROBE_SAMPLES = 8000, 800
_SAMPLED_BYTES = 1 << 16
_STATED_LENGTH_SLACK_S = 1.0


@dataclass
class _Findings:
    duration_s: float | None = None
    unreadable: str | None = None
    repaired: bool = False
    labelled: bool = False
    labelled_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    """`problems` would stop a run, and `unreadable` recordings would fail in it."""

    sites: list[str]
    unreadable: list[str]
    problems: list[str]
    notes: list[str]

    @property
    def exit_status(self) -> int:
        return 2 if self.problems else 3 if self.unreadable else 0

    def lines(self) -> list[str]:
        lines = list(self.sites)
        for title, entries in (("Unreadable", self.unreadable), ("Problems", self.problems), ("Notes", self.notes)):
            lines += [f"{title}:", *(f"  {entry}" for entry in entries)] if entries else []
        return lines if self.exit_status else [*lines, "No problems found."]


def check(input: str, out: str | None, tasks: tuple[str, ...], settings: Settings) -> Check:
    store = Location.parse(out, settings.store) if out else None
    cohort = find_cohort(input, settings, store)
    with ThreadPoolExecutor(_READERS) as pool:
        found = list(pool.map(lambda recording: _inspect(recording, tasks, settings), cohort.recordings))
        readable = [recording for recording, f in zip(cohort.recordings, found, strict=True) if not f.unreadable]
        notes = cohort.notes + _duplicates(readable, pool)
    sites: dict[str, list[_Findings]] = defaultdict(list)
    for recording, findings in zip(cohort.recordings, found, strict=True):
        sites[recording.site].append(findings)
        if findings.repaired:
            notes.append(f"{recording.audio}: its header is wrong; all its audio will be read")
    problems = [problem for findings in found for problem in findings.problems]
    if store is not None:
        try:
            _try_writing(Files(store))
            notes.append(f"The store {store} is writable")
        except CryprocError as error:
            problems.append(str(error))
    unreadable = [findings.unreadable for findings in found if findings.unreadable]
    return Check([_describe(site, each) for site, each in sites.items()], unreadable, problems, notes)


def _inspect(recording: Recording, tasks: tuple[str, ...], settings: Settings) -> _Findings:
    found, slack_s = _Findings(), 0.0
    try:
        with reading_input(recording.audio), open_audio(recording.audio) as audio:
            if not list(audio.blocks(_PROBE_RATE_HZ, 0, _PROBE_SAMPLES)):
                raise AudioError("the file holds no sound")
            found.duration_s, found.repaired = audio.info.duration_s, audio.info.header_repaired
            slack_s = 0 if audio.info.seekable else _STATED_LENGTH_SLACK_S
    except AudioError as error:
        found.unreadable = f"{recording.audio}: {error}"
    files, found.problems = read_label_files(recording, settings.labels)
    found.labelled = bool(files)
    if found.duration_s is not None:
        found.problems += time_problems(files, recording.spans, found.duration_s + slack_s, recording.audio.url)
    for file in files:
        for start_s, end_s, label in file.intervals:
            found.labelled_s[label] += end_s - start_s
    for task in tasks:
        try:
            truth(files, task, settings.labels)
        except InputProblems as error:
            found.problems += [problem for problem in error.problems if problem not in found.problems]
    return found


def _describe(site: str, found: list[_Findings]) -> str:
    seconds: dict[str, float] = defaultdict(float)
    for findings in found:
        for label, labelled_s in findings.labelled_s.items():
            seconds[label] += labelled_s
    unknown = sum(findings.duration_s is None and not findings.unreadable for findings in found)
    hours = sum(findings.duration_s or 0 for findings in found) / 3600
    length = f"{hours:.2f} h" + (f" and {unknown} of unstated length" if unknown else "")
    classes = ", ".join(f"{label} {duration(total_s)}" for label, total_s in sorted(seconds.items()))
    labelled = f"{sum(findings.labelled for findings in found)} labelled" + (f" ({classes})" if classes else "")
    return f"{site}: {len(found)} recordings, {length}; {labelled}"


def _duplicates(recordings: list[Recording], pool: ThreadPoolExecutor) -> list[str]:
    """Files of one size whose start, middle and end are the same. A run compares all the decoded sound."""
    sizes = Counter(recording.size for recording in recordings)
    suspects = [recording for recording in recordings if sizes[recording.size] > 1]
    first: dict[tuple[int, str], Recording] = {}
    return [
        f"{recording.audio} looks like a duplicate of {original.audio}"
        for recording, sample in zip(suspects, pool.map(_sample, suspects), strict=True)
        if (original := first.setdefault((recording.size, sample), recording)) is not recording
    ]


def _sample(recording: Recording) -> str:
    content = hashlib.sha256()
    with reading_input(recording.audio), recording.audio.open() as file:
        for offset in (0, recording.size // 2, max(recording.size - _SAMPLED_BYTES, 0)):
            file.seek(offset)
            content.update(file.read(_SAMPLED_BYTES))
    return content.hexdigest()


def _try_writing(files: Files) -> None:
    """Leaves nothing behind, not even the store's folder."""
    if not layout.exists(files):
        layout.check_free(files)
    if files.root.is_s3:
        probe = f"{SCRATCH}/{uuid.uuid4().hex}"
        files.write(probe, b"probe")
        files.delete([probe])
        return
    path = Path(files.root.path)
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    try:
        with tempfile.TemporaryFile(dir=nearest) as probe_file:
            probe_file.write(b"probe")
    except OSError as error:
        raise StoreError(f"cannot write to the store {files.root}: {error.strerror}") from error
