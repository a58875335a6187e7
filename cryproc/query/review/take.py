"""Take a review's corrections in: as label files for the next run, and as an estimate of accuracy."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cryproc.errors import CryprocError, InputProblems, UsageError
from cryproc.io.labels import FORMATS, check_against_audio, labels_for_task, read_labels
from cryproc.io.labels.names import ANNOTATED, CRY, fold
from cryproc.io.location import Location
from cryproc.metrics.frames import FRAME_S, confusion
from cryproc.query.destination import put
from cryproc.query.originals import Originals
from cryproc.query.review import kept
from cryproc.query.review.sampling import estimate
from cryproc.query.review.sheet import DRAFT, TASK, Clip, read_sheet
from cryproc.query.store import Store
from cryproc.settings.labels import LabelSettings
from cryproc.store import tables
from cryproc.store.layout import Name
from cryproc.tasks import BACKGROUND, TASKS
from cryproc.timeline import Interval

ACCURACY = "accuracy.csv"
_EDGE_S = 0.1
"""An `annotated` label this close to both ends stands for the whole clip."""


@dataclass(frozen=True)
class Taken:
    """`accuracy` has a row for each site with enough corrected random clips. `waiting` names the clips still drafts."""

    corrected: list[Clip]
    waiting: list[str]
    written: list[Location]
    accuracy: pd.DataFrame


@dataclass(frozen=True)
class _Correction:
    """In the clip's time."""

    labels: list[Interval]
    spans: list[tuple[float, float]]


def take(store: Store, folder: Location, *, out: Location | None = None) -> Taken:
    """Write the corrected clips into one label file for each recording, beside its audio or else under `out`.

    Taking a review again changes only what was corrected since. Nothing is written unless every file is sound.
    """
    sheet, originals = read_sheet(folder), Originals(store)
    clips = [clip for clip in sheet.clips if originals.source(clip.name)]
    if not clips:
        raise UsageError(f"the store holds none of the recordings of {folder}; is it the store that was reviewed?")
    corrections, problems = {}, []
    for clip in clips:
        try:
            if found := _read(folder / f"{clip.file}{FORMATS[sheet.format]}", clip, store.settings.labels):
                corrections[clip.file] = found
        except InputProblems as error:
            problems += error.problems
    if problems:
        raise InputProblems(problems)
    corrected = [clip for clip in clips if clip.file in corrections]
    if not corrected:
        raise UsageError(f'no clip of {folder} is checked yet: delete its label "{DRAFT}", and save over its draft')

    files = _gather(originals, corrected, corrections, out)
    for target, data in files.items():
        try:
            if not target.stat() or target.read() != data:
                put(target, data)
        except CryprocError as error:
            raise CryprocError(f"{error}. With --out, the labels go to a folder of their own") from error
    accuracy = pd.DataFrame(
        row
        for site, own in itertools.groupby(clips, lambda clip: clip.site)
        for row in _accuracy(site, own, corrections)
    )
    if len(accuracy):
        put(folder / ACCURACY, tables.to_csv(accuracy))
    return Taken(corrected, [clip.file for clip in clips if clip.file not in corrections], list(files), accuracy)


def _read(location: Location, clip: Clip, settings: LabelSettings) -> _Correction | None:
    """None for a draft, or a file that was deleted. No setting of the user's can hide the draft's mark."""
    if (entry := location.stat()) is None:
        return None
    if not entry.size and location.name.endswith(FORMATS["audacity"]):  # Every label was deleted.
        return _Correction([], [(0, clip.duration_s)])
    names = {typed: meant for typed, meant in settings.map.items() if fold(typed) != DRAFT}
    settings = settings.model_copy(update={"tiers": (), "map": {"done": BACKGROUND} | names})
    file = read_labels(location, settings)
    if any(fold(label.label) == DRAFT for label in file.intervals):
        return None
    if problems := check_against_audio(file, clip.duration_s):
        raise InputProblems(problems)
    if file.points:
        raise InputProblems([f"{location}: a label has no length; drag it over the cry, or delete it"])
    spans = [(start_s, min(end_s, clip.duration_s)) for start_s, end_s in file.spans or ()]
    if not spans or any(start_s < _EDGE_S and end_s > clip.duration_s - _EDGE_S for start_s, end_s in spans):
        spans = [(0, clip.duration_s)]
    return _Correction(labels_for_task(file, TASKS[TASK], settings) or [], spans)


def _gather(
    originals: Originals, clips: list[Clip], corrections: dict[str, _Correction], out: Location | None
) -> dict[Location, bytes]:
    """The new content of each recording's file of corrections."""
    by_recording: dict[Name, list[Clip]] = defaultdict(list)
    for clip in clips:
        by_recording[clip.name].append(clip)
    originals.require_unchanged((TASK, name) for name in by_recording)
    files, problems = {}, []
    for name, own in by_recording.items():
        audio, earlier = originals.audio(name), kept.label_locations(originals, name)
        target = kept.beside(out / name.path) if out else earlier[0] if earlier else kept.beside(audio)
        if originals.annotation(TASK, name)["content"] != own[0].content:
            problems.append(f"{audio} is not the sound that {own[0].file} was cut from; delete that clip's labels")
        elif not (kept.is_open(originals, name) and kept.is_free(target)):
            problems.append(f"{audio} now has labels of your own; delete those of {own[0].file}, or copy them there")
        else:
            labels = kept.read([target, *earlier])
            for clip in own:
                labels = kept.without(labels, clip.start_s, round(clip.start_s + clip.duration_s, 4))
                labels += _placed(clip, corrections[clip.file])
            files[target] = kept.content(labels)
    if problems:
        raise InputProblems(problems)
    return files


def _placed(clip: Clip, correction: _Correction) -> list[Interval]:
    """The spans and the labels within the clip, in the recording's time."""
    labels = [*correction.labels, *(Interval(*span, ANNOTATED) for span in correction.spans)]
    return [
        Interval(round(clip.start_s + start_s, 4), round(clip.start_s + min(end_s, clip.duration_s), 4), label)
        for start_s, end_s, label in labels
        if start_s < clip.duration_s
    ]


def _accuracy(site: str, clips: Iterable[Clip], corrections: dict[str, _Correction]) -> list[dict[str, Any]]:
    """Only the random clips before a stratum's first skipped one are a random sample: hard ones get skipped."""
    drawn: dict[str, list[Clip]] = defaultdict(list)
    for clip in clips:
        if clip.stratum:
            drawn[clip.stratum].append(clip)

    def is_whole(clip: Clip) -> bool:
        return clip.file in corrections and corrections[clip.file].spans == [(0, clip.duration_s)]

    def counts(clip: Clip) -> Any:
        truth, draft = corrections[clip.file], [Interval(*span, CRY) for span in clip.draft]
        return confusion([i for i in truth.labels if i.label == CRY], draft, (BACKGROUND, CRY), truth.spans)

    strata = [
        (own[0].population, np.array([counts(clip) for clip in itertools.takewhile(is_whole, own)]))
        for own in drawn.values()
    ]
    if not strata or not all(len(sampled) for _, sampled in strata):
        return []
    scored_s = round(sum(int(sampled.sum()) for _, sampled in strata) * FRAME_S, 2)
    size = {"site": site, "clips": sum(len(sampled) for _, sampled in strata), "scored_s": scored_s}
    return [size | estimate(strata)]
