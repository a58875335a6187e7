"""The experiments of Naithani et al. (2018), section 5."""

import math

import pandas as pd

from cryproc.experiments import plots
from cryproc.experiments.bench import Bench, Row, Scored
from cryproc.experiments.grids import Changes, Grids
from cryproc.experiments.search import Outcome, headline, search
from cryproc.jobs.experiment import Fold, Transfer
from cryproc.jobs.train import Reference
from cryproc.pipeline.training import adaptation_pool

RAW, STANDARDISED, NORMALISED = "raw", "standardised", "normalised"
SELF_TRAINED, IN_PLACE = "self-trained", "trained in place"


def topology(bench: Bench, grids: Grids, best: Changes) -> Outcome:
    """Figure 10 and tables 2 and 3: states by Gaussians."""
    table, best = search(bench, "hmm", {name: grids[name] for name in ("hmm.states", "hmm.gaussians")}, best)
    figure = plots.grid("States and Gaussians, cross-validated", table, "gaussians", "states", headline(bench))
    return Outcome(table, figure, ["states", "gaussians", *headline(bench), "best"], best)


def features(bench: Bench, grids: Grids, best: Changes) -> Outcome:
    """Table 4: what each feature adds, under the best topology so far."""
    table, best = search(bench, "hmm", {"hmm.features": grids["hmm.features"]}, best)
    figure = plots.dots("Features, cross-validated", table, list(table["features"]), headline(bench))
    return Outcome(table, figure, ["features", *headline(bench), "best"], best)


def cross_site(bench: Bench, grids: Grids, best: Changes) -> Outcome | None:
    """Table 5: each site in turn is the new one, and the others' labels train the model.

    It runs on the user's own settings, because the best ones were chosen with the new site's labels.
    """
    if not (splits := _splits(bench)):
        bench.note("cross-site needs labels at two sites, with different infants, and was left out")
        return None
    usual = "floor" if bench.settings.hmm.normalisation == "none" else bench.settings.hmm.normalisation
    kinds = {RAW: "none", STANDARDISED: "standard", NORMALISED: usual}
    variants = {condition: bench.variant("hmm", {"hmm.normalisation": kind}) for condition, kind in kinds.items()}
    jobs = {}
    for site, (others, own) in splits.items():
        for condition, variant in variants.items():
            job = Fold(variant.fit(others), bench.classes, own)
            if condition == NORMALISED:
                heard = {reference.name: variant.features[reference.name] for reference in own}
                job = Transfer(job.fit, job.classes, own, *adaptation_pool(heard, bench.settings.training))
            jobs[site, condition] = variant.keyed(job, others, own)
    results = dict(zip(jobs, bench.cache.results("train on other sites", list(jobs.values())), strict=True))
    in_place = bench.validate("train in place", [(variants[NORMALISED], own) for _, own in splits.values()])

    rows = []
    for (site, (_, own)), local in zip(splits.items(), in_place, strict=True):
        found: dict[str, tuple[Scored, str]] = {}
        for condition in (*variants, SELF_TRAINED):
            result = results[site, NORMALISED if condition == SELF_TRAINED else condition]
            if "refusal" in result:
                found[condition] = [], result["refusal"]
            elif condition == SELF_TRAINED:
                verdict = "Kept" if result["kept"] else "Refused"
                found[condition] = list(zip(own, result["adapted"], strict=True)), f"{verdict}: {result['reason']}"
            else:
                found[condition] = list(zip(own, result["counts"], strict=True)), ""
        whole = len(local.scored) == len(own)
        found[IN_PLACE] = (local.scored, "") if whole else ([], (local.refusals or ["It needs two infants."])[0])
        rows += _with_recovery(
            [{"site": site, "condition": c} | bench.scores(each) | {"note": note} for c, (each, note) in found.items()]
        )
    table = pd.DataFrame(rows)
    names = [f"{row['site']}: {row['condition']}" for row in rows]
    figure = plots.dots("Trained on the other sites, scored on this one", table, names, headline(bench))
    return Outcome(table, figure, ["site", "condition", *headline(bench), "recovered"], best)


def recovered(accuracy: float, *, raw: float, in_place: float) -> float:
    """The share of the raw model's loss, against training in place, that is won back. NaN where nothing was lost.

    >>> round(recovered(80.7, raw=58.3, in_place=85.2), 2)
    0.83
    """
    return (accuracy - raw) / (in_place - raw) if in_place > raw else math.nan


def _with_recovery(rows: list[Row]) -> list[Row]:
    ends = {"raw": rows[0]["accuracy"], "in_place": rows[-1]["accuracy"]}
    return [row | {"recovered": recovered(row["accuracy"], **ends)} for row in rows]


def _splits(bench: Bench) -> dict[str, tuple[list[Reference], list[Reference]]]:
    """Each site's references, after those of other sites and other infants."""
    splits = {}
    for site in sorted({reference.name.site for reference in bench.references}):
        own = [reference for reference in bench.references if reference.name.site == site]
        infants = {reference.infant for reference in own}
        others = [reference for reference in bench.references if reference.infant not in infants]
        if shared := len(bench.references) - len(own) - len(others):
            bench.note(
                f"{shared} recordings of other sites share an infant's name or their sound with {site}, "
                "and do not train its cross-site model"
            )
        if others:
            splits[site] = others, own
    return splits
