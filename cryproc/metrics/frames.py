"""Frame-by-frame agreement. Counts are summed over recordings, and ratios are taken last."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cryproc.metrics.events import by_span
from cryproc.timeline import Interval, Segment, to_classes, to_frame

FRAME_S = 0.01
FIGURES = ("accuracy", "precision", "recall", "f1", "kappa")
Counts = NDArray[np.int64]
"""Frames by true class (rows) and found class (columns), after any leading axes."""


def confusion(
    truth: Sequence[Interval | Segment],
    found: Sequence[Interval | Segment],
    classes: Sequence[str],
    spans: Iterable[tuple[float, float]],
) -> Counts:
    """Count the 10 ms frames within the scored `spans`, which must not overlap. `classes[0]` is the background.

    >>> confusion([Interval(0, 1, "cry")], [Interval(0.5, 2, "cry")], ["background", "cry"], [(0, 3)]).tolist()
    [[100, 100], [50, 50]]
    """
    size, ordered = len(classes), sorted(spans)
    counts = np.zeros(size * size, np.int64)
    for span, *sides in zip(ordered, by_span(truth, ordered), by_span(found, ordered), strict=True):
        start, stop = (to_frame(time_s, FRAME_S) for time_s in span)
        true, said = (to_classes(side, classes, hop_s=FRAME_S, start=start, stop=stop) for side in sides)
        counts += np.bincount(true.astype(np.int32) * size + said, minlength=size * size)
    return counts.reshape(size, size)


def figures(counts: Counts, target: int | None = None) -> dict[str, NDArray[np.float64]]:
    """`FIGURES` for class `target` against the rest. An undefined ratio is NaN.

    Without a target, accuracy and Cohen's kappa are over all classes, and the others over all but the background.

    >>> {name: float(value) for name, value in figures(np.array([[6, 2], [0, 2]]), 1).items()}["recall"]
    1.0
    """
    table = counts.astype(np.float64)
    total, right = table.sum(axis=(-2, -1)), np.diagonal(table, axis1=-2, axis2=-1)
    true, said = table.sum(axis=-1), table.sum(axis=-2)
    chosen = slice(1, None) if target is None else slice(target, target + 1)
    hits, relevant, selected = (values[..., chosen].sum(axis=-1) for values in (right, true, said))
    if target is None:
        agreed, by_chance = right.sum(axis=-1), (true * said).sum(axis=-1)
    else:
        agreed = total - relevant - selected + 2 * hits
        by_chance = relevant * selected + (total - relevant) * (total - selected)
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "accuracy": agreed / total,
            "precision": hits / selected,
            "recall": hits / relevant,
            "f1": 2 * hits / (relevant + selected),
            "kappa": (agreed * total - by_chance) / (total * total - by_chance),
        }


def pooled(by_infant: Counts, target: int | None = None) -> dict[str, float]:
    """`FIGURES` over counts of shape (infants, classes, classes), each with its standard error as `<figure>_se`.

    The error is the leave-one-infant-out jackknife. For accuracy on equally long recordings it equals the standard
    deviation over the root of the count, which Naithani et al. report. It is NaN with a single infant.
    """
    total, infants = by_infant.sum(axis=0), len(by_infant)
    row = {name: float(value) for name, value in figures(total, target).items()}
    for name, without_one in figures(total - by_infant, target).items():
        row[f"{name}_se"] = float(np.sqrt((infants - 1) * without_one.var())) if infants > 1 else np.nan
    return row


def score_rows(by_infant: Counts, classes: Sequence[str]) -> list[dict[str, Any]]:
    """`pooled` for each class but the background and, where there are several, for `all` of them together."""
    targets: dict[int | None, str] = dict(enumerate(classes[1:], start=1))
    if len(targets) > 1:
        targets[None] = "all"
    size = {"infants": len(by_infant), "scored_s": round(int(by_infant.sum()) * FRAME_S, 2)}
    return [{"label": label} | size | pooled(by_infant, target) for target, label in targets.items()]
