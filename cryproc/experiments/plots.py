"""The experiments' plots, drawn with matplotlib's object API."""

import io
import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cryproc.report.colours import CURVES, INK, MUTED, PALE, REFERENCE
from cryproc.report.wording import shortened

_PANEL_IN, _DPI, _MOST_COLUMNS = (4.0, 3.0), 100, 4
_COLOURS = (REFERENCE, *CURVES, MUTED)


def panels(title: str, count: int, *, height_in: float = _PANEL_IN[1], shared: bool = False) -> list[Axes]:
    """The panels of a new figure. `shared` gives them one vertical scale."""
    columns = min(count, _MOST_COLUMNS)
    rows = -(-count // columns)
    figure = Figure((_PANEL_IN[0] * max(columns, 2), height_in * rows + 0.4), _DPI, layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", color=INK, fontsize=11)
    made = list(figure.subplots(rows, columns, sharey=shared, squeeze=False).flat)
    for axes in made[count:]:
        axes.remove()
    for axes in made[:count]:
        axes.spines[:].set_visible(False)
        axes.tick_params(colors=MUTED, labelsize=9, length=0)
        axes.grid(color=PALE)
        axes.set_axisbelow(True)
    return made[:count]


def curve(axes: Axes, table: pd.DataFrame, x: str, y: str, *, label: str | None = None) -> None:
    """Column `y` against column `x`, with its standard error if the table has one."""
    table = table.sort_values(x)
    colour = _COLOURS[len(axes.containers) % len(_COLOURS)]
    axes.errorbar(table[x], table[y], table.get(f"{y}_se"), marker="o", ms=4, color=colour, elinewidth=0.6, label=label)
    axes.set_xlabel(x, color=MUTED, fontsize=9)


def grid(title: str, table: pd.DataFrame, x: str, lines: str, columns: Sequence[str]) -> Figure:
    """A panel for each of the `columns` against `x`, with a curve for each value of `lines`."""
    made = panels(title, len(columns))
    for axes, column in zip(made, columns, strict=True):
        for value, rows in table.groupby(lines):
            curve(axes, rows, x, column, label=f"{lines} {value}")
        name_panel(axes, column)
        axes.set_xticks(table[x].unique())
    return figure_of(made)


def dots(title: str, table: pd.DataFrame, names: Sequence[str], columns: Sequence[str]) -> Figure:
    """A panel for each of the `columns`, with a named line for each row."""
    made = panels(title, len(columns), height_in=min(0.8 + 0.28 * len(table), 60), shared=True)
    for axes, column, colour in zip(made, columns, itertools.cycle(_COLOURS)):
        axes.errorbar(table[column], np.arange(len(table)), xerr=table.get(f"{column}_se"), fmt="o", color=colour)
        name_panel(axes, column)
    made[0].set_yticks(range(len(table)), [shortened(name, 70) for name in names], parse_math=False)
    made[0].set_ylim(len(table) - 0.5, -0.5)
    return figure_of(made)


def name_panel(axes: Axes, name: str) -> None:
    axes.set_title(name, loc="left", color=INK, fontsize=10, parse_math=False)


def figure_of(made: Sequence[Axes]) -> Figure:
    """The panels' figure, with a legend if their curves have labels."""
    figure, (handles, labels) = made[0].figure.figure, made[0].get_legend_handles_labels()
    if labels:
        figure.legend(handles, labels, loc="outside right center", frameon=False, fontsize=9)
    return figure


def png(figure: Figure) -> bytes:
    figure.savefig(stream := io.BytesIO(), format="png")
    return stream.getvalue()
