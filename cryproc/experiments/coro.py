"""The experiments of Coro et al. (2023), sections 3.2 and 3.3."""

import math
from collections import defaultdict

import pandas as pd

from cryproc.experiments import plots
from cryproc.experiments.bench import Bench
from cryproc.experiments.grids import Changes, Grids
from cryproc.experiments.search import Outcome, search
from cryproc.jobs.experiment import Likelihood, NoiseRatio
from cryproc.pipeline.sampling import labelled_sample

_STATES = "coro.hmm_states"
_SMALL_SAMPLE = {"training.labelled_minutes": 3}
"""Each state count is trained ten times for its likelihood. The paper did that on 21 s."""
_BAND_DB = 3
_FIGURES = ["accuracy", "precision", "recall", "f1", "kappa"]


def parameters(bench: Bench, grids: Grids, best: Changes) -> Outcome:
    """Table 2: one setting at a time, each on top of the winners before it."""
    tables = []
    for name, values in grids.items():
        if name.startswith("coro."):
            key, before = name.partition(".")[2], best
            table, best = search(bench, "coro", {name: values}, before)
            if name == _STATES:
                table["held_out_likelihood"] = _likelihoods(bench, [before | {name: int(n)} for n in table[key]])
            tables.append(table)
    made = plots.panels("The settings of coro: cross-validated F1", len(tables), shared=True)
    for axes, table in zip(made, tables, strict=True):
        key = str(table.columns[0])
        plots.curve(axes, table, key, "f1")
        axes.set_xticks(table[key])
        table.insert(0, "value", table.pop(key).astype(str))
        table.insert(0, "setting", key)
    shown = ["setting", "value", "accuracy", "f1", "kappa", "best"]
    return Outcome(pd.concat(tables, ignore_index=True), plots.figure_of(made), shown, best)


def _likelihoods(bench: Bench, options: list[Changes]) -> list[float]:
    variants = [bench.variant("coro", option | _SMALL_SAMPLE) for option in options]
    jobs = [variant.keyed(Likelihood(variant.fit(bench.references)), bench.references) for variant in variants]
    return [result.get("likelihood", math.nan) for result in bench.cache.results("score state counts", jobs)]


def noise(bench: Bench, grids: Grids, best: Changes) -> Outcome:
    """Table 3 and figure 4: held-out scores by site and by signal-to-noise ratio, under the user's own settings."""
    (validated,) = bench.compare("cross-validate coro", "coro", [{}])
    levels, jobs = bench.variant("hmm", {}), []
    for reference, _ in validated.scored:
        stretches = labelled_sample([reference], levels.features, minutes=math.inf, seed=0)
        jobs.append(levels.keyed(NoiseRatio(levels.trainer, stretches), [reference]))
    ratios = [result["snr_db"] for result in bench.cache.results("measure noise", jobs)]

    groups: dict[tuple[int, str, float, str], list[int]] = defaultdict(list)
    for index, ((reference, _), snr_db) in enumerate(zip(validated.scored, ratios, strict=True)):
        low = math.inf if snr_db is None else math.floor(snr_db / _BAND_DB) * _BAND_DB
        band = "undefined" if snr_db is None else f"from {low} to {low + _BAND_DB} dB"
        for group in ((0, "band", low, band), (1, "site", 0, reference.name.site), (2, "overall", 0, "")):
            groups[group].append(index)
    rows = []
    for (_, level, _, name), members in sorted(groups.items()):
        snr_db = pd.Series([ratios[index] for index in members], dtype=float).median()
        scores = bench.scores([validated.scored[index] for index in members])
        rows.append({"level": level, "group": name, "recordings": len(members), "snr_db": snr_db} | scores)
    table = pd.DataFrame(rows)

    (axes,) = made = plots.panels("coro against the signal-to-noise ratio, cross-validated", 1)
    for figure in _FIGURES:
        plots.curve(axes, table[table["level"] == "band"].dropna(subset="snr_db"), "snr_db", figure, label=figure)
    return Outcome(table, plots.figure_of(made), ["level", "group", "recordings", "snr_db", *_FIGURES], best)
