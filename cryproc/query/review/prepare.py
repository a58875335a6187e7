"""Choose the clips of a review, and write them with their drafts."""

import itertools
import math
import zlib
from typing import Any

import numpy as np
import pandas as pd

from cryproc.errors import UsageError
from cryproc.io.labels import FORMATS, write_labels
from cryproc.io.labels.names import ANNOTATED, CRY
from cryproc.io.location import Location
from cryproc.query.destination import claim_for_clips, put
from cryproc.query.originals import Originals
from cryproc.query.review import kept
from cryproc.query.review.sampling import draw, most_doubtful
from cryproc.query.review.sheet import DRAFT, SHEET, TASK, Clip, Sheet
from cryproc.query.store import Store
from cryproc.store import layout
from cryproc.store.layout import Name
from cryproc.store.series import Series
from cryproc.timeline import Interval, to_frame

WINDOW_S = 15
_MOST_MINUTES = 600
_POOL = 1000
"""Doubt is worked out for this many windows of a site, so the cost does not grow with its hours."""
_INSTRUCTIONS = f"""\
These clips are cut from the recordings as they are, so they may hold speech. The labels are model-labelled drafts.

For each clip, in the order of the numbers:

1. Open the .wav file and the label file of the same name.
   Audacity: File > Import > Labels. Praat: open both, select both, then View & Edit.
2. Listen to all of it. Correct the labels until every cry, and nothing else, is marked "{CRY}".
   In Praat, a clip in which nothing was found has only the tier "{DRAFT}": mark any cries there.
3. Delete the label "{DRAFT}", or rename it "done". A clip that still has it is never used.
4. Save the labels over the file that you opened.
   Audacity: File > Export Other > Export Labels. Praat: Save as text file.

You may stop at any clip. Then run `cryproc review STORE --take THIS_FOLDER`, and `cryproc run` as before.
"""


def prepare(store: Store, out: Location, *, minutes: float = 5, format: str = "audacity") -> Sheet:
    """Write about `minutes` of clips for each selected site: half drawn at random, half where the model is in doubt."""
    if format not in ("audacity", "textgrid"):
        raise UsageError(f"a review has no format {format!r}; choose audacity or textgrid")
    if not 0 < minutes <= _MOST_MINUTES:
        raise UsageError(f"--minutes must be above 0 and at most {_MOST_MINUTES}")
    originals, clips = Originals(store), []
    segments = dict(iter(store.whole.table("segments", task=TASK).groupby(["site", "recording"])))
    for site, recordings in store.select(task=TASK).counted().groupby("site"):
        if not (windows := _windows(originals, recordings, segments)).empty:
            rng = np.random.default_rng([store.settings.training.seed, zlib.crc32(site.encode()), len(windows)])
            clips += _choose(store, originals, windows, minutes, rng)
    if not clips:
        raise UsageError(f"there is nothing to review: no selected recording has unlabelled time annotated for {TASK}")
    sheet = Sheet.model_validate({"format": format, "clips": clips})

    claim_for_clips(out)
    for name, group in itertools.groupby(sorted(clips, key=lambda c: (c.name, c.start_s)), lambda clip: clip.name):
        own = list(group)
        sounds = originals.cut(name, [(clip.start_s, clip.start_s + clip.duration_s) for clip in own])
        for clip, sound in zip(own, sounds, strict=True):
            labels = [Interval(0, clip.duration_s, DRAFT), *(Interval(*span, CRY) for span in clip.draft)]
            draft = write_labels(labels, format, duration_s=clip.duration_s, recording=clip.file)
            put(out / f"{clip.file}.wav", sound)
            put(out / f"{clip.file}{FORMATS[format]}", draft)
    put(out / "README.txt", _INSTRUCTIONS.encode())
    put(out / SHEET, sheet.model_dump_json(indent=1).encode())
    return sheet


def _windows(originals: Originals, recordings: pd.DataFrame, segments: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    """The unlabelled time of a site, in windows of about `WINDOW_S`, and whether crying was found in each."""
    parts = []
    for row in recordings.itertuples():
        name = Name(row.site, row.recording)
        if not (originals.source(name) and originals.source(name)["in_input"] and kept.is_open(originals, name)):
            continue
        edges = np.linspace(0, row.duration_s, max(round(row.duration_s / WINDOW_S), 1) + 1)
        edges = np.floor(edges.round(6) * 100) / 100
        earlier = kept.read([*kept.label_locations(originals, name), kept.beside(originals.audio(name))])
        heard = _touched(edges, np.reshape([label[:2] for label in earlier if label.label == ANNOTATED], (-1, 2)))
        found = segments[name][["start_s", "end_s"]].to_numpy() if name in segments else np.empty((0, 2))
        columns = {"start_s": edges[:-1], "end_s": edges[1:], "crying": _touched(edges, found)}
        frame = pd.DataFrame(columns | name._asdict() | {"infant": row.infant})
        parts.append(frame[~heard & (np.diff(edges) > 0)])
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _touched(edges: Any, spans: Any) -> Any:
    """Whether any of the spans, shape (spans, 2), reaches into each window."""
    begun = np.searchsorted(np.sort(spans[:, 0]), edges[1:])
    return begun > np.searchsorted(np.sort(spans[:, 1]), edges[:-1], side="right")


def _choose(
    store: Store, originals: Originals, windows: pd.DataFrame, minutes: float, rng: np.random.Generator
) -> list[Clip]:
    """The random windows are drawn first, so that doubt cannot bias them."""
    count = max(round(60 * minutes / (windows["end_s"] - windows["start_s"]).mean()), 2)
    random_count = max(math.ceil(count / 2), 2)
    drawn = draw(windows["crying"].to_numpy(), count + _POOL, rng)
    random, pool = windows.iloc[drawn[:random_count]], windows.iloc[np.sort(drawn[random_count:])]
    doubtful = most_doubtful(_doubt(store, pool), pool["infant"].factorize()[0], count - random_count)
    chosen = pd.concat([random, pool.iloc[doubtful]])
    originals.require_unchanged((TASK, Name(row.site, row.recording)) for row in chosen.itertuples())

    clips, populations = [], windows["crying"].value_counts()
    for number, row in enumerate(chosen.itertuples(), 1):
        name, is_random = Name(row.site, row.recording), number <= len(random)
        draft = [
            (round(max(found.start_s - row.start_s, 0), 4), round(min(found.end_s, row.end_s) - row.start_s, 4))
            for found in originals.segments(TASK, name)
            if found.start_s < row.end_s and found.end_s > row.start_s
        ]
        clip = Clip(
            file=f"{layout.safe(name.site)}/{number:03d}-{'random' if is_random else 'doubtful'}",
            **name._asdict(),
            content=originals.annotation(TASK, name)["content"],
            start_s=row.start_s,
            duration_s=round(row.end_s - row.start_s, 2),
            draft=draft,
            stratum=("crying" if row.crying else "quiet") if is_random else None,
            population=int(populations[row.crying]) if is_random else 0,
        )
        clips.append(clip)
    return clips


def _doubt(store: Store, windows: pd.DataFrame) -> Any:
    """The summed variance of the cry score's coin toss in each window, which must be in the recordings' order."""
    doubt = []
    for name, rows in windows.groupby(["site", "recording"], sort=False):
        scores = Series(store.files, layout.scores(TASK, Name(*name)))
        track = scores.attributes["tracks"].index(CRY)
        for span in rows[["start_s", "end_s"]].itertuples(index=False):
            frames = (to_frame(time_s, scores.hop_s) for time_s in span)
            cry = scores.read(["score"], *frames)["score"][:, track].astype(np.float64)
            doubt.append((cry * (1 - cry)).sum())
    return np.array(doubt, np.float64)
