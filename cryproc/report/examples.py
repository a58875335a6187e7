"""The report's few spectrograms, as small PNG images with the labels beside them."""

import base64
import io
import itertools
import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from cryproc.report.colours import SHADES
from cryproc.report.excerpt import Columns, Excerpt, Lane, Span, recording_length_s
from cryproc.report.wording import shortened
from cryproc.store.layout import Name
from cryproc.store.ledger import Ledger, section
from cryproc.store.outputs import stored_segments

MOST_EXAMPLES = 6
_QUANTILES = 0.5, 0.9, 0.1
"""Of the time found in a site's recordings: a usual one, then a full and a sparse one while there is room."""
_WINDOW_S, _LEAD_S = 12, 2
_COLUMNS, _LEVELS, _ENERGY_ROWS = 500, 16, 48


class Example(NamedTuple):
    """`png` is base64. `ticks` are heights, from 0 to 1, by frequency; an energy curve has none."""

    name: str
    task: str
    span: Span
    png: str
    ticks: dict[int, float]
    seconds: range
    lanes: list[tuple[str, Lane]]


def choose(ledger: Ledger) -> list[Example]:
    """Tasks take turns, and each gives recordings of sites from all over its list."""
    queues = [[(task, name) for name in _typical(ledger, task)] for task in ledger.scopes("annotations")]
    chosen = [pick for turn in itertools.zip_longest(*queues) for pick in turn if pick][:MOST_EXAMPLES]
    return [_example(ledger, task, name) for task, name in sorted(chosen)]


def _typical(ledger: Ledger, task: str) -> list[Name]:
    by_site: dict[str, list[tuple[float, Name]]] = {}
    for name, receipt in ledger.all(section("annotations", task)).items():
        if recording_length_s(ledger, task, name):
            by_site.setdefault(name.site, []).append((receipt["found_s"], name))
    ranked = [sorted([entry for entry in entries if entry[0]] or entries) for entries in by_site.values()]
    spread = np.linspace(0, len(ranked) - 1, min(len(ranked), MOST_EXAMPLES)).round().astype(int)
    names = (ranked[index][int(quantile * len(ranked[index]))][1] for quantile in _QUANTILES for index in spread)
    return list(dict.fromkeys(names))


def _example(ledger: Ledger, task: str, name: Name) -> Example:
    """A window that opens shortly before the recording's middle segment."""
    found = stored_segments(ledger, task, name)
    length_s = recording_length_s(ledger, task, name) or 0
    wanted_s = math.floor(found[len(found) // 2][0]) - _LEAD_S if found else 0
    start_s = max(min(wanted_s, math.ceil(length_s - _WINDOW_S)), 0)
    span = start_s, min(start_s + _WINDOW_S, length_s)
    excerpt = Excerpt(ledger, name, task, span, _COLUMNS)
    spectrogram = excerpt.spectrogram()
    shades = spectrogram.shades.values if spectrogram else _silhouette(excerpt.energy_db())
    lanes = [("found", lane) for lane in excerpt.found(found)] + [("reference", lane) for lane in excerpt.reference()]
    lanes = [(kind, lane._replace(label=shortened(lane.label, 12))) for kind, lane in lanes]
    seconds = range(start_s, math.ceil(span[1]))
    return Example(
        shortened(str(name)), task, span, _png(shades), spectrogram.ticks if spectrogram else {}, seconds, lanes
    )


def _silhouette(energy_db: Columns) -> np.ndarray:
    """The area under the curve, as an image."""
    floors_db = np.linspace(energy_db.values.min(), energy_db.values.max() + 3, _ENERGY_ROWS)
    return 0.6 * (energy_db.values >= floors_db)


def _png(shades: np.ndarray) -> str:
    """Shades from 0 to 1, of shape (columns, rows from the bottom)."""
    anchors = np.array([ImageColor.getrgb(colour) for colour in SHADES])
    at = np.linspace(0, len(anchors) - 1, _LEVELS)
    palette = np.column_stack([np.interp(at, np.arange(len(anchors)), channel) for channel in anchors.T])
    image = Image.fromarray(np.rint(shades.T[::-1] * (_LEVELS - 1)).astype(np.uint8))
    image.putpalette(palette.round().astype(np.uint8).tobytes())
    image.save(stream := io.BytesIO(), "PNG")
    return base64.b64encode(stream.getvalue()).decode()
