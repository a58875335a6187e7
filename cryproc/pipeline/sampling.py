"""Bounded, seeded samples of a site's audio, and the folds of cross-validation."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from cryproc.jobs.train import Reference, Stretch
from cryproc.store.layout import Name
from cryproc.store.ledger import Receipt
from cryproc.timeline import to_frame

UNLABELLED_STRETCH_S = 30
_LABELLED_STRETCH_S = 60


def labelled_sample(
    references: Sequence[Reference], features: Mapping[Name, Receipt], *, minutes: float, seed: int
) -> list[Stretch]:
    """The annotated spans in stretches. Past `minutes`, those with labels and those without get equal shares."""
    stretches, hop_s = [], 1.0
    for reference in references:
        hop_s, frames = features[reference.name]["hop_s"], features[reference.name]["frames"]
        starts = [label.start_s for label in reference.labels]
        reach = list(itertools.accumulate((label.end_s for label in reference.labels), max))
        for start_s, end_s in reference.spans:
            first, last = to_frame(start_s, hop_s), min(to_frame(end_s, hop_s), frames)
            pieces = int(np.ceil((end_s - start_s) / _LABELLED_STRETCH_S))
            for start, stop in itertools.pairwise(np.linspace(first, last, pieces + 1).astype(int).tolist()):
                if stop > start:
                    touching = slice(bisect.bisect(reach, start * hop_s), bisect.bisect_left(starts, stop * hop_s))
                    stretches.append(Stretch(reference.name, start, stop, reference.infant, reference.labels[touching]))
    spent, order = Counter[bool](), []
    for index in np.random.default_rng(seed).permutation(len(stretches)).tolist():
        kind = bool(stretches[index].labels)
        order.append((spent[kind], not kind, index))
        spent[kind] += stretches[index].stop - stretches[index].start
    chosen, left = [], minutes * 60 / hop_s
    for _, _, index in sorted(order):
        if left <= 0:
            break
        chosen.append(index)
        left -= stretches[index].stop - stretches[index].start
    return [stretches[index] for index in sorted(chosen)]


def unlabelled_sample(features: Mapping[Name, Receipt], *, minutes: float, seed: int) -> list[Stretch]:
    """About `minutes` of stretches, drawn evenly from all the recordings' time. The cost does not grow with it."""
    names = list(features)
    hop_s = features[names[0]]["hop_s"]
    length = to_frame(UNLABELLED_STRETCH_S, hop_s)
    frames = np.array([features[name]["frames"] for name in names])
    counts = np.maximum(np.rint(frames / length), 1).astype(int)
    ends = np.cumsum(counts)
    share = min(minutes * 60 / hop_s / frames.sum(), 1)
    drawn = np.sort(np.random.default_rng(seed).choice(ends[-1], max(round(share * ends[-1]), 1), replace=False))
    stretches = []
    for index, at in zip(drawn.tolist(), np.searchsorted(ends, drawn, side="right").tolist(), strict=True):
        piece = index - (ends[at] - counts[at])
        start, stop = (int(frames[at] * edge // counts[at]) for edge in (piece, piece + 1))
        stretches.append(Stretch(names[at], start, stop))
    return stretches


def folds(references: Sequence[Reference], count: int) -> list[list[Reference]]:
    """At most `count` folds that share no infant, with the labelled time spread as evenly as that allows."""
    weights: dict[str, float] = defaultdict(float)
    for reference in references:
        weights[reference.infant] += sum(label.end_s - label.start_s for label in reference.labels) + 1e-3
    loads, fold_of = [0.0] * min(count, len(weights)), {}
    for infant in sorted(weights, key=lambda infant: (-weights[infant], infant)):
        fold_of[infant] = loads.index(min(loads))
        loads[fold_of[infant]] += weights[infant]
    return [[reference for reference in references if fold_of[reference.infant] == fold] for fold in range(len(loads))]
