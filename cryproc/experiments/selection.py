"""How much of a cohort the experiments use, so that their cost does not grow with it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from cryproc.io.cohort import Recording
from cryproc.jobs.train import Reference
from cryproc.metrics.events import Span, by_span
from cryproc.pipeline.sampling import labelled_sample
from cryproc.store.layout import Name, digest
from cryproc.store.ledger import Receipt
from cryproc.timeline import merged

MOST_RECORDINGS = 1000
_MOST_BYTES = 20 << 30
_LEAST_OF_A_SITE = 10


def choose_recordings(recordings: Mapping[Name, Recording], *, seed: int) -> dict[Name, Recording]:
    """The recordings to decode: an equal allowance for each site, spent on every infant before any gets a second."""
    turns: Counter[tuple[str, str]] = Counter()
    order = []
    for draw, name in sorted((digest(seed, name), name) for name in recordings):
        infant = name.site, recordings[name].infant or name.recording
        order.append((turns[infant], draw, name))
        turns[infant] += 1
    sites, counts, sizes, chosen = len({name.site for name in recordings}), Counter[str](), Counter[str](), set()
    for _, _, name in sorted(order):
        room = counts[name.site] * sites < MOST_RECORDINGS and sizes[name.site] * sites < _MOST_BYTES
        if room or counts[name.site] < _LEAST_OF_A_SITE:
            chosen.add(name)
            counts[name.site] += 1
            sizes[name.site] += recordings[name].size
    return {name: recordings[name] for name in sorted(chosen)}


def annotated_s(references: Sequence[Reference]) -> float:
    return sum(end_s - start_s for reference in references for start_s, end_s in reference.spans)


def choose_spans(
    references: Sequence[Reference], features: Mapping[Name, Receipt], *, minutes: float, seed: int
) -> list[Reference]:
    """About `minutes` of annotated time, drawn at random. What a small site leaves of its share goes to the others."""
    sites = defaultdict(list)
    for reference in references:
        sites[reference.name.site].append(reference)
    chosen: list[Reference] = []
    for done, own in enumerate(sorted(sites.values(), key=annotated_s)):
        share = max(minutes - annotated_s(chosen) / 60, minutes * (1 - done / len(sites))) / (len(sites) - done)
        chosen += own if annotated_s(own) <= 60 * share else _sample(own, features, share, seed)
    return sorted(chosen, key=lambda reference: reference.name)


def _sample(own: Sequence[Reference], features: Mapping[Name, Receipt], minutes: float, seed: int) -> list[Reference]:
    """The draw does not see the labels: favouring stretches with cries would inflate precision."""
    drawn: dict[Name, list[Span]] = defaultdict(list)
    for name, start, stop, *_ in labelled_sample(
        [r._replace(labels=()) for r in own], features, minutes=minutes, seed=seed
    ):
        drawn[name].append((start * features[name]["hop_s"], stop * features[name]["hop_s"]))
    return [
        reference._replace(spans=spans, labels=[part for parts in by_span(reference.labels, spans) for part in parts])
        for reference in own
        if (spans := merged(drawn[reference.name]))
    ]
