"""Draw an excerpt with matplotlib's object API, which needs no display and changes no global setting."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from cryproc.report.colours import CURVES, FOUND, INK, MUTED, PALE, REFERENCE, SHADES
from cryproc.report.excerpt import Columns, Excerpt, Lane
from cryproc.report.wording import clock, shortened
from cryproc.tasks import BACKGROUND
from cryproc.timeline import Segment

COLUMNS = 1000
"""Fewer than the panels have pixels, so that none is lost in drawing."""
_WIDTH_IN, _DPI = 12, 110
_SOUND_IN, _F0_IN, _TRACK_IN, _LANE_IN, _MARGINS_IN = 2.6, 1.2, 0.36, 0.24, 0.9
_CLOCK_FROM_S = 600
_CLOCK_STEPS_S = (60, 120, 300, 600, 1800, 3600, 7200, 14400, 21600, 43200, 86400)
_MOST_TICKS = 12
_DECODED_TRACK = "class"
"""The best path of `hmm`, which the found labels already show."""
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For users' text, in which a dollar sign is only that."""


def draw(excerpt: Excerpt, segments: Sequence[Segment]) -> Figure:
    """From the top: the sound, its F0, the model's scores, the found labels and the user's own."""
    f0_hz, (names, scores) = excerpt.f0_hz(), excerpt.scores()
    overlaid = excerpt.task == "prolongations"
    tracks = [] if overlaid else [name for name in names if name != _DECODED_TRACK]
    lanes = [("found", FOUND, lane) for lane in excerpt.found(segments)]
    lanes += [("reference", REFERENCE, lane) for lane in excerpt.reference()]
    heights = [_SOUND_IN, *[_F0_IN] * bool(f0_hz), *[_TRACK_IN] * len(tracks), _LANE_IN * len(lanes)]

    figure = Figure((_WIDTH_IN, sum(heights) + _MARGINS_IN), _DPI, layout="constrained")
    panels = list(figure.subplots(len(heights), sharex=True, height_ratios=heights))
    for axes in panels:
        _style(axes)
    sound, *middle, bottom = panels
    title = f"{shortened(str(excerpt.name), 90)}  ·  {excerpt.task}, model-labelled"
    sound.set_title(title, loc="left", color=INK, fontsize=11, **_LITERAL)
    _sound(sound, excerpt)
    if overlaid:
        _likelihoods(figure, sound.twinx(), names, scores)
    if f0_hz:
        _contour(middle.pop(0), f0_hz)
    for axes, name in zip(middle, tracks, strict=True):
        _track(axes, name, scores.times_s, scores.values[:, names.index(name)])
    _lanes(bottom, lanes)
    _time_axis(bottom, *excerpt.span)
    return figure


def _style(axes: Axes) -> None:
    axes.spines[:].set_visible(False)
    axes.tick_params(colors=MUTED, labelsize=9, length=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=MUTED, fontsize=9)


def _sound(axes: Axes, excerpt: Excerpt) -> None:
    spectrogram = excerpt.spectrogram()
    if spectrogram is None:
        energy = excerpt.energy_db()
        axes.fill_between(energy.times_s, energy.values[:, 0], energy.values.min() - 1, color=SHADES[3], linewidth=0)
        axes.set_ylabel("energy (dB)")
        return
    shades = spectrogram.shades
    axes.imshow(
        shades.values.T,
        cmap=LinearSegmentedColormap.from_list("level", SHADES, N=32),
        vmin=0,
        vmax=1,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(shades.start_s, shades.end_s, 0, 1),
    )
    axes.set_yticks(list(spectrogram.ticks.values()), map(str, spectrogram.ticks))
    axes.set_ylabel("frequency (Hz)")
    axes.set_title("{:.0f} to {:.0f} dB".format(*spectrogram.range_db), loc="right", color=MUTED, fontsize=9)


def _likelihoods(figure: Figure, axes: Axes, names: Sequence[str], scores: Columns) -> None:
    """As Wiśniewski et al. (2007) show them: each model's curve over the spectrogram."""
    _style(axes)
    colours, halo, lines = itertools.cycle(CURVES), [withStroke(linewidth=3.2, foreground="white")], []
    for name, values in zip(names, scores.values.T, strict=True):
        colour, dashes = (INK, "--") if name == BACKGROUND else (next(colours), "-")
        lines += axes.plot(scores.times_s, values, color=colour, linestyle=dashes, linewidth=1.4, path_effects=halo)
    axes.set_ylabel("log-likelihood of the window")
    legend = figure.legend(lines, [""] * len(lines), loc="outside lower center", ncols=6, fontsize=9, frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shortened(name, 20), **_LITERAL)


def _contour(axes: Axes, f0_hz: Columns) -> None:
    axes.plot(f0_hz.times_s, f0_hz.values[:, 0], ".", color=INK, markersize=2)
    axes.set_ylim(0, 1.1 * np.nanmax(f0_hz.values, initial=600))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="y", color=PALE)
    axes.set_ylabel("F0 (Hz)")


def _track(axes: Axes, name: str, times_s: np.ndarray, values: np.ndarray) -> None:
    """A probability is drawn from 0 to 1, and any other score over its own range."""
    low, high = min(values.min(), 0), max(values.max(), 1)
    axes.fill_between(times_s, values, color=MUTED, linewidth=0)
    axes.set(ylim=(low, high), yticks=[], facecolor=PALE)
    axes.set_ylabel(f"score: {name}", rotation=0, ha="right", va="center", **_LITERAL)
    axes.text(1.004, 0.5, f"{low:.0f} to {high:.0f}", transform=axes.transAxes, va="center", color=MUTED, fontsize=8)


def _lanes(axes: Axes, lanes: Sequence[tuple[str, str, Lane]]) -> None:
    for row, (_, colour, lane) in enumerate(lanes):
        for spans, fill in ((lane.covered, PALE), (lane.spans, colour)):
            bars = [(start_s, end_s - start_s) for start_s, end_s in spans]
            axes.broken_barh(bars, (row - 0.38, 0.76), facecolor=fill, linewidth=0, snap=False)
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    axes.set_yticks(range(len(lanes)), [f"{kind}: {shortened(lane.label, 20)}" for kind, _, lane in lanes], **_LITERAL)
    for text, (_, colour, _) in zip(axes.get_yticklabels(), lanes, strict=True):
        text.set_color(colour)


def _time_axis(axes: Axes, start_s: float, end_s: float) -> None:
    axes.set_xlim(start_s, end_s)
    axes.tick_params(axis="x", length=3)
    if end_s - start_s < _CLOCK_FROM_S:
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        axes.set_xlabel("time in the recording (s)")
        return
    step_s = next((step for step in _CLOCK_STEPS_S if step * _MOST_TICKS >= end_s - start_s), _CLOCK_STEPS_S[-1])
    axes.xaxis.set_major_locator(MultipleLocator(step_s))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda time_s, _: clock(time_s)))
    axes.set_xlabel("time in the recording (h:mm:ss)")
