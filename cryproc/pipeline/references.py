"""The users' labels: read once, checked, and turned into each task's references."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cryproc.errors import InputProblems
from cryproc.io.cohort import Recording
from cryproc.io.cohort.records import version
from cryproc.io.failures import raise_if_outage, storage_errors
from cryproc.io.labels import LabelFile, NotLabels, check_against_audio, labels_for_task, read_labels
from cryproc.jobs.train import Reference
from cryproc.settings.labels import LabelSettings
from cryproc.store.layout import Name, digest
from cryproc.store.ledger import LABELS, SOURCES, Ledger, Receipt
from cryproc.tasks import TASKS
from cryproc.timeline import Interval, merged

Span = tuple[float, float]
_READERS = 8
_SAME_TIME_S = 0.011


def read_label_files(recording: Recording, settings: LabelSettings) -> tuple[list[LabelFile], list[str]]:
    """A recording's label files, without those that hold notes, and the problems of any that cannot be read."""
    found, problems = [], []
    for location, *_ in recording.labels:
        try:
            found.append(read_labels(location, settings, recording=recording.audio.name.rpartition(".")[0]))
        except NotLabels:
            continue
        except InputProblems as error:
            problems += error.problems
        except storage_errors(location) as error:
            raise_if_outage(location, error)
            problems.append(f"{location} cannot be read: {getattr(error, 'strerror', None) or type(error).__name__}")
    return found, problems


def update_labels(ledger: Ledger, recordings: Mapping[Name, Recording], settings: LabelSettings) -> list[str]:
    """Read the new and changed label files into the ledger, and return their problems."""
    chosen, stale, problems = settings.model_dump(mode="json"), {}, []
    for name, recording in recordings.items():
        if not recording.labels:
            ledger.put(LABELS, name, None)
        elif (ledger.get(LABELS, name) or {}).get("key") != (key := digest(_versions(recording), chosen)):
            stale[name] = key
    with ThreadPoolExecutor(_READERS) as pool:
        results = pool.map(lambda name: read_label_files(recordings[name], settings), stale)
        for (name, key), (found, faults) in zip(stale.items(), results, strict=True):
            receipt = {"key": key, "versions": _versions(recordings[name]), "files": [vars(file) for file in found]}
            ledger.put(LABELS, name, None if faults else receipt)
            problems += faults
    return problems


def _versions(recording: Recording) -> list[tuple[str, str]]:
    return [(source.location.url, version(source)) for source in recording.labels]


def passed_over(ledger: Ledger) -> list[str]:
    """The text files beside the audio that proved to hold notes."""
    return [
        url
        for receipt in ledger.all(LABELS).values()
        for url, _ in receipt["versions"]
        if all(file["path"] != url for file in receipt["files"])
    ]


def label_files(receipt: Receipt | None) -> list[LabelFile]:
    """The label files that a receipt of `LABELS` holds."""
    files = [LabelFile(**fields) for fields in receipt["files"]] if receipt else []
    return [dataclasses.replace(file, intervals=[Interval(*row) for row in file.intervals]) for file in files]


def truth(files: Sequence[LabelFile], task: str, settings: LabelSettings) -> tuple[list[Interval], list[Span]] | None:
    """A task's labels and the spans that the files say they cover, or None if no file labels the task.

    Files that name the task's own classes go before those from which they are derived. Several such files must
    agree, or cover different spans.
    """
    wanted = set(TASKS[task].labels)
    options = [(file, found) for file in files if (found := labels_for_task(file, TASKS[task], settings)) is not None]
    if not options:
        return None
    if all(file.spans for file, _ in options):
        spans = [span for file, _ in options for span in file.spans or ()]
        if len(options) == 1 or len(merged(spans)) == len(spans):
            return sorted(interval for _, found in options for interval in found), spans
    own = [option for option in options if wanted & {interval.label for interval in option[0].intervals}]
    (first, labels), *others = own or [option for option in options if option[1]] or options
    for other, theirs in others:
        if [i.label for i in labels] != [i.label for i in theirs] or not np.allclose(
            [i[:2] for i in labels], [i[:2] for i in theirs], rtol=0, atol=_SAME_TIME_S
        ):
            raise InputProblems([f"{first.path} and {other.path} label {task} differently; keep only one of them"])
    return labels, list(first.spans or ())


def name_problems(ledger: Ledger, names: Iterable[Name], tasks: Iterable[str], settings: LabelSettings) -> list[str]:
    """What is wrong with the labels that can be told without the audio."""
    problems, tasks = [], list(tasks)
    for name in names:
        files = label_files(ledger.get(LABELS, name))
        for task in tasks:
            try:
                truth(files, task, settings)
            except InputProblems as error:
                problems += error.problems
    return problems


def time_problems(files: Sequence[LabelFile], spans: Sequence[Span] | None, duration_s: float, audio: str) -> list[str]:
    """Labels and annotated spans that lie past the end of the audio."""
    return [problem for file in files for problem in check_against_audio(file, duration_s)] + [
        f"{audio}: the manifest's annotated span starts at {start_s:g} s, but the audio ends at {duration_s:.3f} s"
        for start_s, _ in spans or ()
        if files and start_s >= duration_s
    ]


def references(ledger: Ledger, features: Mapping[Name, Receipt], task: str, settings: LabelSettings) -> list[Reference]:
    """The labelled recordings among those with `features`. Raises `InputProblems` for labels past the audio's end."""
    found, problems, sources = [], [], ledger.all(SOURCES)
    for name, receipt in ledger.all(LABELS).items():
        if name in features and (labelled := truth(files := label_files(receipt), task, settings)) is not None:
            duration_s, source = features[name]["duration_s"], sources[name]
            problems += time_problems(files, source["spans"], duration_s, source["path"])
            spans = merged(source["spans"] or labelled[1] or [(0, duration_s)], duration_s)
            found.append(Reference(name, source["infant"] or str(name), labelled[0], spans))
    if problems:
        raise InputProblems(problems)
    return _join_duplicates(found, features)


def _join_duplicates(found: list[Reference], features: Mapping[Name, Receipt]) -> list[Reference]:
    """Give recordings with the same sound the same infant, so that no fold holds a copy of its training data."""
    parent: dict[str, str] = {}

    def root(infant: str) -> str:
        while infant in parent:
            infant = parent[infant]
        return infant

    owners: dict[str, str] = {}
    for reference in found:
        owner = root(owners.setdefault(features[reference.name]["content"], reference.infant))
        if owner != root(reference.infant):
            parent[root(reference.infant)] = owner
    return [reference._replace(infant=root(reference.infant)) for reference in found]
