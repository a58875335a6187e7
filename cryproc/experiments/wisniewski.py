"""The experiment of Wiśniewski et al. (2007), section 4."""

import pandas as pd

from cryproc.experiments import plots
from cryproc.experiments.bench import Bench, Row, Validated
from cryproc.experiments.grids import Changes, Grids
from cryproc.experiments.search import Outcome, search
from cryproc.jobs.experiment import Hits


def codebook(bench: Bench, grids: Grids, best: Changes) -> Outcome:
    """Table 1: codebook size by states, with the paper's recognition ratio beside the frame scores."""
    chosen = {name: grids[name] for name in ("prolongations.codebook_size", "prolongations.states")}
    table, best = search(bench, "hmm", chosen, best, job=Hits, more=_recognition)
    title = "Codebook size and states, cross-validated"
    figure = plots.grid(title, table, "codebook_size", "states", ["recognition", "mean_f1"])
    return Outcome(table, figure, ["codebook_size", "states", "recognition", "chance", "mean_f1", "best"], best)


def _recognition(validated: Validated) -> Row:
    hits, chances = (
        pd.Series([value for result in validated.results for value in result[name]], dtype=float)
        for name in ("hits", "chances")
    )
    return {"prolongations": len(hits), "recognition": hits.mean(), "chance": chances.mean()}
