"""The cry database of Coro et al.: one audio file for each prominent cry, and an index."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cryproc.errors import UsageError
from cryproc.io.location import Location
from cryproc.query.destination import claim_for_clips, put
from cryproc.query.originals import Originals
from cryproc.query.store import Store
from cryproc.store import layout, tables
from cryproc.store.layout import Name
from cryproc.store.schema import RECORDINGS
from cryproc.store.series import Series
from cryproc.timeline import to_frame

FOLDER, INDEX = "clips", "index.csv"
SPEECH_LIMIT = 0.02
"""A clip may hold speech if the `speech` track passes this in any frame. It is low: a leak costs more than a clip."""
_SPEECH = "speech"


class Clips(NamedTuple):
    """How many cries were written, and how many were left out for each reason."""

    written: int
    not_prominent: int
    with_speech: int


def export_clips(store: Store, out: Location, *, all_cries: bool = False, include_speech: bool = False) -> Clips:
    """Write `clips/<site>/<recording>/<segment>.wav` and the index. Nothing is written unless all checks pass."""
    if (recordings := store.counted()).empty:
        raise UsageError("the selection holds no recording that is annotated for cry or phases")
    cries = store.table("segments").merge(recordings[["site", "recording", "task"]])
    cries = cries[cries["label"] != "insp_cry"].assign(speech_score=np.nan)
    if not all_cries and cries["prominent"].hasnans:
        raise UsageError(
            f"the method that annotated {cries[cries['prominent'].isna()].iloc[0]['site']} does not judge which "
            "cries are prominent; --all-cries takes every one"
        )
    chosen = cries if all_cries else cries[cries["prominent"]]
    originals, owners = Originals(store), ["task", "site", "recording"]
    originals.require_unchanged((task, Name(*name)) for task, *name in chosen[owners].itertuples(index=False))
    chosen = chosen.copy()
    for (task, *name), rows in chosen.groupby(owners):
        _require_current(originals, task, Name(*name), rows)
        chosen.loc[rows.index, "speech_score"] = _speech(store, task, Name(*name), rows)
    if not include_speech and chosen["speech_score"].hasnans:
        raise UsageError(
            f"the method that annotated {chosen[chosen['speech_score'].isna()].iloc[0]['site']} cannot tell whether "
            "a clip holds adult speech. Run the default method, or accept that with --include-speech"
        )
    kept = chosen if include_speech else chosen[chosen["speech_score"] <= SPEECH_LIMIT]

    folder, paths = out / FOLDER, pd.Series("", kept.index, "string")
    claim_for_clips(folder)
    for name, rows in kept.groupby(["site", "recording"]):
        sounds = originals.cut(Name(*name), rows[["start_s", "end_s"]].itertuples(index=False))
        for (at, segment), sound in zip(rows["segment"].items(), sounds, strict=True):
            paths[at] = f"{Name(*name).path}/{segment:05d}.wav"
            put(folder / paths[at], sound)
    facts = [column.name for column in RECORDINGS.columns if column.name not in ("site", "recording")]
    index = pd.concat([paths.rename("path"), kept], axis=1)
    index = index.merge(recordings.drop(columns=[*facts, "task"]), on=["site", "recording"], suffixes=("", "_manifest"))
    put(folder / INDEX, tables.to_csv(index))
    return Clips(len(kept), len(cries) - len(chosen), len(chosen) - len(kept))


def _require_current(originals: Originals, task: str, name: Name, rows: pd.DataFrame) -> None:
    current = {(segment.start_s, segment.end_s) for segment in originals.segments(task, name)}
    if not current.issuperset(rows[["start_s", "end_s"]].itertuples(index=False, name=None)):
        raise UsageError(f"the tables are behind the annotation of {name}; let `cryproc run` finish first")


def _speech(store: Store, task: str, name: Name, rows: pd.DataFrame) -> list[float]:
    """The highest speech score within each row, and a frame to either side; NaN where the method has none."""
    scores = Series(store.files, layout.scores(task, name))
    if _SPEECH not in (tracks := scores.attributes["tracks"]):
        return [np.nan] * len(rows)
    highest = []
    for start_s, end_s in rows[["start_s", "end_s"]].itertuples(index=False):
        frames = to_frame(start_s, scores.hop_s) - 1, to_frame(end_s, scores.hop_s) + 1
        highest.append(round(float(scores.read(["score"], *frames)["score"][:, tracks.index(_SPEECH)].max()), 4))
    return highest
