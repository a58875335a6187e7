"""ELAN files, through pympi."""

import math
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cryproc.io.labels.marks import Malformed, Mark, Tier
from cryproc.io.labels.tiers import spread
from cryproc.timeline import Interval

_DEEPEST_REFERENCE = 50


def parse_eaf(text: str, recording: str) -> list[Tier]:
    """An annotation without a value is named after its tier. One that is not aligned in time has NaN for times."""
    from pympi.Elan import Eaf

    if "<!ENTITY" in text:
        raise Malformed((1, "defines XML entities, which ELAN never writes"))
    lines = {
        name: number
        for number, line in enumerate(text.split("\n"), 1)
        for name in re.findall(r"""ANNOTATION_ID=["']([^"']*)""", line)
    }
    with tempfile.TemporaryDirectory() as folder:  # pympi reads from a path only.
        path = Path(folder, "labels.eaf")
        path.write_text(re.sub(r"^\s*<\?xml[^>]*>", "", text), encoding="utf-8")
        try:
            eaf = Eaf(str(path), suppress_version_warning=True)
            offset_ms = _media_offset_ms(eaf, recording)
            return [
                Tier(name, [_mark(eaf, name, key, offset_ms, lines.get(key, 1)) for key in (*aligned, *referring)])
                for name, (aligned, referring, *_) in eaf.tiers.items()
            ]
        except OSError:
            raise
        except Exception as error:  # pympi raises plain Exception for bad XML, and whatever a missing part leads to.
            line = getattr(error.__context__, "position", (1,))[0]
            raise Malformed((line, "not a complete ELAN file; open it in ELAN and save it again")) from None


def _media_offset_ms(eaf: Any, recording: str) -> int:
    """Where ELAN's time zero lies in the recording, if media were synchronised."""
    own = [media for media in eaf.media_descriptors if f"/{recording}." in media.get("MEDIA_URL", "")]
    own.sort(key=lambda media: not media.get("MIME_TYPE", "").startswith("audio"))
    media = own or eaf.media_descriptors
    return int(media[0].get("TIME_ORIGIN", 0)) if media else 0


def _mark(eaf: Any, tier: str, key: str, offset_ms: int, line: int) -> Mark:
    aligned, referring = eaf.tiers[tier][:2]
    value = aligned[key][2] if key in aligned else referring[key][1]
    name = value.strip() or (tier if key in aligned else "")
    for _ in range(_DEEPEST_REFERENCE):
        if key in aligned:
            break
        key = referring[key][0]
        aligned, referring = eaf.tiers[eaf.annotations[key]][:2]
    start, end = (math.nan if eaf.timeslots[slot] is None else eaf.timeslots[slot] for slot in aligned[key][:2])
    return Mark((start + offset_ms) / 1000, (end + offset_ms) / 1000, name, line)


def write_eaf(intervals: Sequence[Interval], duration_s: float, recording: str) -> bytes:
    """Times are rounded to ELAN's milliseconds."""
    from pympi.Elan import Eaf, to_string

    eaf = Eaf(author="cryproc")
    eaf.adocument["DATE"] = "1970-01-01T00:00:00+00:00"  # The same labels always give the same bytes.
    eaf.remove_tier("default")
    for name, entries in spread(intervals).items():
        eaf.add_tier(name)
        for start_s, end_s, label in entries:
            start_ms = round(start_s * 1000)
            eaf.add_annotation(name, start_ms, max(round(end_s * 1000), start_ms + 1), label)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{to_string(eaf)}'.encode()
