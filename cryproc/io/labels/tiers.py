"""Which tiers of a TextGrid or ELAN file to read, and how to spread labels over tiers when writing one."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from cryproc.io.labels.marks import Malformed, Tier
from cryproc.io.labels.names import ANNOTATED, CRY, CRY_CLASSES, fold
from cryproc.timeline import Interval

_OVERFLOW = re.compile(r" \(overlap \d+\)$")


def spread(intervals: Sequence[Interval]) -> dict[str, list[Interval]]:
    """A tier named after each label, and more where a label overlaps itself. `intervals` are sorted."""
    tiers: dict[str, list[Interval]] = {}
    for interval in intervals:
        name, number = interval.label, 1
        while name in tiers and tiers[name][-1].end_s > interval.start_s:
            number += 1
            name = f"{interval.label} (overlap {number})"
        tiers.setdefault(name, []).append(interval)
    return tiers or {CRY: []}


def choose(tiers: list[Tier], wanted: Sequence[str], name_of: Callable[[str], str]) -> list[Tier]:
    """The `wanted` tiers, or else the only one with labels, or else those that name cries or their own tier.

    Two tiers that label the same thing, as those of two annotators do, are ambiguous.
    """
    if tiers and tiers[0].name is None:
        return tiers
    listing = ", ".join(repr(tier.name) for tier in tiers[:20])
    if wanted:
        chosen = [tier for tier in tiers if fold(tier.name or "") in map(fold, wanted)]
        if not chosen:
            raise Malformed((1, f"has none of the tiers in labels.tiers; its tiers are {listing}"))
        if len({tier.name for tier in chosen}) < len(chosen):
            raise Malformed((1, f"several tiers have the same name ({listing}); rename them"))
        return chosen + [tier for tier in tiers if tier.name == ANNOTATED and ANNOTATED not in map(fold, wanted)]

    filled = [(tier, {name_of(m.name) for m in tier.marks if m.end_s != m.start_s}) for tier in tiers]
    filled = [(tier, names) for tier, names in filled if names]
    if len(filled) <= 1:
        return [tier for tier, _ in filled] or tiers
    kept = [
        (tier, names)
        for tier, names in filled
        if names & {*CRY_CLASSES, ANNOTATED}
        or name_of(tier.name or "") in CRY_CLASSES
        or names == {name_of(_OVERFLOW.sub("", tier.name or ""))}
    ]
    uses = Counter(name for tier, names in kept if not _OVERFLOW.search(tier.name or "") for name in names)
    evident = len(kept) == len(filled) or uses.keys() & CRY_CLASSES
    if not evident or any(uses[name] > 1 for name in CRY_CLASSES) or len({t.name for t, _ in kept}) < len(kept):
        raise Malformed((1, f'which tier holds the labels? Name one of {listing}: [labels] tiers = ["NAME"]'))
    return [tier for tier, _ in kept]
