"""Whether a self-trained model may replace a site's current one, judged without labels from that site."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Frames
from cryproc.models.base import Example
from cryproc.models.hmm.segmenter import Segmenter
from cryproc.models.hmm.training import f_scores

_LEAST_MARKED_RATIO, _MOST_MARKED_RATIO = 0.85, 1.25
_GAIN_TO_MARK_MORE = 0.015
_LEAD_TO_MARK_MORE = 0.8


@dataclass(frozen=True)
class Showing:
    """How one model does.

    `f1` is its F score for each label on labelled audio moved to the site. `moved_s` is the time that it marks in that
    audio, and `site_s` in the site's own. The leads are the median log-likelihood ratio, over the background, of the
    frames that it marks in each: false alarms tend to lead by less than cries do.
    """

    f1: list[float]
    moved_s: float
    site_s: float
    moved_lead: float
    site_lead: float

    @classmethod
    def of(cls, segmenter: Segmenter, *, sample: Sequence[Frames], moved: Sequence[Example], labels: int) -> Self:
        found, moved_leads = _findings(segmenter, [one.frames for one in moved], labels)
        _, site_leads = _findings(segmenter, sample, labels)
        return cls(
            f_scores(np.concatenate([one.classes for one in moved]), found, labels).tolist(),
            *(len(leads) * sample[0].hop_s for leads in (moved_leads, site_leads)),
            *(float(np.median(leads)) if len(leads) else 0.0 for leads in (moved_leads, site_leads)),
        )


def objection(before: Showing, after: Showing) -> str | None:
    """Why the self-trained model must not be used, or None."""
    gains = np.subtract(after.f1, before.f1)
    if gains.min() < 0:
        return "The self-trained model did worse on labelled cries mixed into this site's background."
    # The F scores did not fall, so a change on the moved audio is cries found or false alarms dropped.
    least, most = sorted((after.moved_s / before.moved_s if before.moved_s else 1, 1))
    if not _LEAST_MARKED_RATIO * least * before.site_s <= after.site_s <= _MOST_MARKED_RATIO * most * before.site_s:
        return "The self-trained model changed the amount of crying by too much to be trusted."
    were_missed = gains.mean() >= _GAIN_TO_MARK_MORE
    holds_cries = before.site_lead >= _LEAD_TO_MARK_MORE * before.moved_lead
    if after.site_s > before.site_s and not (were_missed and holds_cries):
        return "The self-trained model marked more crying, without evidence that cries had been missed."
    return None


def record(before: Showing, after: Showing) -> dict[str, Any]:
    """The decision and its evidence, as JSON."""
    reason = objection(before, after) or (
        f"F1 on labelled cries mixed into this site's background went from {np.mean(before.f1):.3f} "
        f"to {np.mean(after.f1):.3f}."
    )
    return {"reason": reason, "before": asdict(before), "after": asdict(after)}


def _findings(
    segmenter: Segmenter, stretches: Sequence[Frames], labels: int
) -> tuple[NDArray[np.int16], NDArray[np.floating]]:
    """The class of every frame, and the lead of each frame that is marked with a label."""
    paths, log_classes = (np.hstack(parts) for parts in zip(*map(segmenter.label, stretches), strict=True))
    marked = np.flatnonzero((paths > 0) & (paths <= labels))
    return paths, log_classes[paths[marked], marked] - log_classes[0, marked]
