"""Try a grid of settings, and choose the best."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from cryproc.experiments.bench import Bench, Row, Validated
from cryproc.experiments.grids import Changes, Grids, changed, value_of
from cryproc.jobs.experiment import Fold


class Outcome(NamedTuple):
    """An experiment's table, its plot, the columns worth printing, and the best settings so far."""

    table: pd.DataFrame
    figure: Figure
    shown: Sequence[str]
    best: Changes


def search(
    bench: Bench,
    method: str,
    grids: Grids,
    best: Changes,
    *,
    job: type[Fold] = Fold,
    more: Callable[[Validated], Row] = lambda _: {},
) -> tuple[pd.DataFrame, Changes]:
    """Cross-validate every combination of the `grids` on top of `best`, and return a row for each and the new best.

    The values in force are tried too, and stay unless others have a higher `mean_f1` on the same folds.
    """
    options: list[Changes] = []
    for values in (*itertools.product(*grids.values()), ()):
        settings = changed(bench.settings, best | dict(zip(grids, values, strict=False)))
        if (option := {name: value_of(settings, name) for name in grids}) not in options:
            options.append(option)
    current = options.index(option)
    validated = bench.compare(f"try {', '.join(grids)}", method, [best | option for option in options], job)
    scores = [bench.scores(one.scored) | more(one) for one in validated]

    def merit(index: int) -> tuple[float, float, bool]:
        mean_f1 = scores[index]["mean_f1"]
        return scores[index]["scored_s"], -1 if math.isnan(mean_f1) else mean_f1, index == current

    winner = max(range(len(options)), key=merit)
    rows = [
        {name.partition(".")[2]: _cell(value) for name, value in option.items()}
        | {"current": index == current, "best": index == winner}
        | scores[index]
        for index, option in enumerate(options)
    ]
    table = pd.DataFrame(rows)
    for name in list(table)[: len(grids)]:
        if table[name].dtype == object:  # Numbers beside a table by class.
            table[name] = table[name].astype(str)
    return table, best | options[winner]


def headline(bench: Bench) -> list[str]:
    """Accuracy and the F1 of each label."""
    labels = bench.classes[1:]
    return ["accuracy", *(f"f1_of_{label}" for label in labels)] if len(labels) > 1 else ["accuracy", "f1"]


def _cell(value: Any) -> Any:
    return " + ".join(value) if isinstance(value, list) else value
