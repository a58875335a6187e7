"""The table of `evaluate`: frame and event scores for each recording, each site and all of them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cryproc.metrics.events import Matches, Span, by_span, event_figures, match, total
from cryproc.metrics.frames import FRAME_S, Counts, confusion, pooled
from cryproc.pipeline.summary import listed
from cryproc.store.layout import Name
from cryproc.tasks import BACKGROUND, TASKS
from cryproc.timeline import Interval

ALL = "all"
SCORED, TRAINING_DATA = "scored", "training data"
_PIECE_S = 3600
"""Frames are counted this much at a time, so that memory does not grow with a recording's length."""
_NEED_SPAN = ("scored_s", "accuracy", "accuracy_se", "kappa", "kappa_se")
_FRAME_COLUMNS = {"accuracy": "accuracy", "kappa": "kappa", "precision": "precision", "recall": "recall", "f1": "F1"}
_SHOWN = _FRAME_COLUMNS | {"event_f1": "event F1", "onset_mean_s": "onset s", "offset_mean_s": "offset s"}


class Comparison(NamedTuple):
    """Two labellings of a recording. The last of the scored `spans` ends at infinity if its length is unknown."""

    name: Name
    infant: str
    truth: Sequence[Interval]
    found: Sequence[Interval]
    spans: Sequence[Span]
    trained_on: bool


class _Tally(NamedTuple):
    comparison: Comparison
    counts: Counts
    matches: Matches


@dataclass(frozen=True)
class Evaluation:
    """`table` has a row for each label overall, at each site and in each recording. `unscored` gives reasons."""

    task: str
    table: pd.DataFrame
    unscored: Mapping[Name, str]
    notes: Sequence[str]

    @property
    def exit_status(self) -> int:
        """0, or 3 if some references could not be scored."""
        return 3 if self.unscored else 0

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        """The overall and site scores, and all that limits them."""
        titles = {
            SCORED: f"Agreement on {self.task}, by 10 ms frame and by event, with mean boundary errors:",
            TRAINING_DATA: "Fit to training data, which is not accuracy. The store's model was trained on the labels "
            "of these infants; its tables/metrics.csv has the held-out scores:",
        }
        lines, overall = [], self.table[self.table["level"] == "overall"]
        for status, rows in self.table[self.table["level"] != "recording"].groupby("status"):
            shown = rows.assign(site=rows["site"].replace("", "(overall)")).rename(columns=_SHOWN)
            columns = ["site", "label", "recordings", *_SHOWN.values()]
            lines += [titles[str(status)], shown[columns].to_string(index=False, na_rep="-", float_format="%.3f")]
        if overall["scored_s"].isna().any():
            lines.append(
                "Accuracy and kappa are undefined where a recording's length is unknown. "
                "Give --audio, or mark `annotated` spans in the references."
            )
        if self.unscored:
            lines.append(f"{len(self.unscored)} references are left out of every score:")
            lines += listed([f"{name}: {reason}" for name, reason in self.unscored.items()])
        return [*lines, "Notes:", *listed(list(self.notes))] if self.notes else lines


def tabulate(
    comparisons: Sequence[Comparison], unscored: Mapping[Name, str], task: str, least_overlap: float
) -> pd.DataFrame:
    """Recordings that the model was trained on are never pooled with the others."""
    labels = TASKS[task].labels or sorted({i.label for each in comparisons for i in (*each.truth, *each.found)})
    groups: dict[tuple[int, str, str, str, str], dict[int, list[_Tally]]] = defaultdict(lambda: defaultdict(list))
    for each in comparisons:
        status = TRAINING_DATA if each.trained_on else SCORED
        places = ("overall", "", ""), ("site", each.name.site, ""), ("recording", *each.name)
        for index, tally in enumerate(_tallies(each, labels, least_overlap)):
            for depth, place in enumerate(places):
                groups[depth, *place, status][index].append(tally)
    keys = ("level", "site", "recording", "status")
    rows = [
        dict(zip(keys, place[1:], strict=True)) | {"label": [*labels, ALL][index]} | _figures(tallies)
        for place in sorted(groups)
        for index, tallies in groups[place].items()
    ]
    rows += [dict(zip(keys, ("recording", *name, why), strict=True)) | {"label": ""} for name, why in unscored.items()]
    table = pd.DataFrame(rows)
    return table.astype({name: "Int64" for name in table if str(name).endswith(("recordings", "infants", "_events"))})


def _tallies(each: Comparison, labels: Sequence[str], least_overlap: float) -> Iterator[_Tally]:
    """Each label against everything else and, unless there is just one, all labels at once."""
    sides = each.truth, each.found
    last_s = max((interval.end_s for side in sides for interval in side), default=0)
    pieces = [
        piece for start_s, end_s in each.spans for piece in _pieces(start_s, last_s if end_s == math.inf else end_s)
    ]
    parts = list(zip(*(by_span(side, pieces) for side in sides), pieces, strict=True))

    def count(*names: str) -> Counts:
        classes = (BACKGROUND, *names)
        return sum(
            (confusion(true, said, classes, [piece]) for true, said, piece in parts), confusion([], [], classes, [])
        )

    matches = [match(each.truth, each.found, label, each.spans, least_overlap=least_overlap) for label in labels]
    yield from (_Tally(each, count(label), matched) for label, matched in zip(labels, matches, strict=True))
    if len(labels) != 1:
        yield _Tally(each, count(*labels), total(matches))


def _pieces(start_s: float, end_s: float) -> list[Span]:
    starts_s = np.arange(start_s, end_s, _PIECE_S).tolist()
    return list(zip(starts_s, [*starts_s[1:], end_s], strict=False))


def _figures(tallies: Sequence[_Tally]) -> dict[str, Any]:
    by_infant: dict[tuple[str, str], Counts] = {}
    for each, counts, _ in tallies:
        by_infant[each.name.site, each.infant] = counts + by_infant.get((each.name.site, each.infant), 0)
    counts = np.array(list(by_infant.values()))
    row = {"recordings": len(tallies), "infants": len(counts), "scored_s": round(int(counts.sum()) * FRAME_S, 2)}
    row |= pooled(counts)
    if any(tally.comparison.spans[-1][1] == math.inf for tally in tallies):
        row |= dict.fromkeys(_NEED_SPAN, math.nan)
    return row | event_figures(total([tally.matches for tally in tallies]))
