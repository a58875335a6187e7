"""The report's tables. Each has a bounded number of rows, and says where the rest are."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cryproc.report.tallies import COUNT, Tallies
from cryproc.report.wording import MISSING, ORIGINS, duration, number, shortened
from cryproc.store.ledger import Ledger, section
from cryproc.tasks import BACKGROUND

_MOST_ROWS, _MOST_FAILURES, _MOST_NAMES, _MOST_CLASSES = 250, 50, 3, 8
_SENTENCE = 400
_CLIPPED_SHARE, _QUIET_DB = 0.001, -70
_FIGURES = {"f1": "F1", "precision": "Precision", "recall": "Recall", "accuracy": "Accuracy", "kappa": "Kappa"}


class Cell(NamedTuple):
    """A number. `style` is a class of the page's stylesheet, and `share`, from 0 to 1, fills the cell that far."""

    text: str
    style: str = ""
    share: float = 0


class Listing(NamedTuple):
    """A table whose cells are text or numbers. `hidden` rows did not fit."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    hidden: int = 0
    title: str = ""


def _some(names: Iterable[str], count: int) -> str:
    """The first few of `count` names."""
    first = [shortened(name, 50) for name, _ in zip(names, range(_MOST_NAMES), strict=False)]
    return ", ".join(first) + (f" and {count - len(first):,} more" if count > len(first) else "")


def _bars(values: pd.Series, texts: Iterable[str], style: str) -> list[Cell]:
    shares = (values / values.max()).fillna(0)
    return [Cell(text, style, share) for text, share in zip(texts, shares, strict=True)]


def totals(recordings: pd.DataFrame, tallies: Tallies, tasks: Sequence[str]) -> list[tuple[str, str]]:
    """The headline figures, as name and value."""
    figures = [
        ("Sites", number(recordings["site"].nunique())),
        ("Recordings", number(len(recordings))),
        ("Failed", number((recordings["status"] != "ok").sum())),
        ("Audio", duration(recordings["duration_s"].sum())),
    ]
    figures += [(f"Found: {task}", duration(tallies.found_s(task))) for task in tasks]
    if units := tallies.unit_durations[COUNT].sum():
        figures.append(("Cry units", number(units)))
    return figures


def sites(ledger: Ledger, recordings: pd.DataFrame, summary: pd.DataFrame) -> Listing:
    """`summary` is the `sites` table, which lacks the sites where no crying was looked for."""
    site = recordings["site"]
    counted = {"Recordings": site.notna(), "Labelled": recordings["labelled"], "Failed": recordings["status"] != "ok"}
    counts = pd.DataFrame(counted).groupby(site).sum()
    shown = counts.index[:_MOST_ROWS]
    recorded_s = recordings["duration_s"].groupby(site).sum()[shown]
    columns: dict[str, Iterable[str | Cell]] = {"Site": map(shortened, shown)}
    for name in counted:
        columns[name] = [Cell(number(n), "bad" if n and name == "Failed" else "") for n in counts[name][shown]]
    columns["Audio"] = _bars(recorded_s, map(duration, recorded_s), "heard")
    if len(summary):
        crying = summary.set_index("site").reindex(shown)
        rates = crying["cry_minutes_per_hour"]
        columns["Crying"] = [Cell(duration(60 * minutes)) for minutes in crying["cry_minutes"]]
        columns["Crying, min per hour"] = _bars(rates, (number(rate, 1) for rate in rates), "found")
        columns["Median F0, Hz"] = [Cell(number(f0_hz)) for f0_hz in crying["f0_median_hz"]]
    found: Counter[str] = Counter()
    for (searched, _), receipt in ledger.all(section("annotations", "prolongations")).items():
        found[searched] += receipt.get("segments", 0)
    if found:
        columns["Prolongations"] = [Cell(number(found.get(name, math.nan))) for name in shown]
    return Listing(list(columns), list(zip(*columns.values(), strict=True)), len(counts) - len(shown))


def failures(recordings: pd.DataFrame) -> Listing:
    failed = recordings.loc[recordings["status"] != "ok", ["site", "recording", "error"]]
    rows = [
        (shortened(f"{site}/{recording}"), shortened(error, _SENTENCE))
        for site, recording, error in failed[:_MOST_FAILURES].to_numpy()
    ]
    return Listing(["Recording", "Cause"], rows, len(failed) - len(rows))


def flags(recordings: pd.DataFrame) -> Listing:
    """The faults that readable recordings have, with a few names for each."""
    read = recordings[recordings["duration_s"].notna()]
    tests = {
        "Digital silence": read["level_db"].isna(),
        f"Very quiet: below {_QUIET_DB} dB of full scale": read["level_db"] < _QUIET_DB,
        f"Clipped: over {_CLIPPED_SHARE:.1%} of the samples": read["clipped_share"] > _CLIPPED_SHARE,
        "NaN or infinite samples, silenced": read["nonfinite_samples"] > 0,
        "Damaged packets, replaced by silence": read["decode_errors"] > 0,
        "Shorter than its header says": read["shortfall_s"] > 0,
        "Wrong sizes in the header": read["header_repaired"],
        "A dead channel, left out": read["dead_channel"],
        "An inverted channel, turned round": read["inverted_channel"],
        "The same sound as another recording": read["duplicate_of"] != "",
        "No longer in the input": ~read["in_input"],
    }
    names = (read["site"] + "/" + read["recording"]).to_numpy()
    flagged = {flag: names[test.to_numpy(bool, na_value=False)] for flag, test in tests.items()}
    rows = [(flag, Cell(number(len(hit))), _some(hit, len(hit))) for flag, hit in flagged.items() if len(hit)]
    return Listing(["Flag", "Recordings", "Which"], rows)


def accuracy(metrics: pd.DataFrame) -> list[Listing]:
    """For each task, the cohort's rows where several sites have labels, and then the sites'."""
    listings = []
    for task, scored in metrics[metrics["level"] != "recording"].groupby("task"):
        of_sites = scored[scored["level"] == "site"]
        rows = scored.sort_values("level", kind="stable") if of_sites["site"].nunique() > 1 else of_sites
        headings = ["Site", "Method", "Estimated by", "Label", "Infants", "Scored", *_FIGURES.values()]
        shown = [_accuracy_row(row) for row in rows[:_MOST_ROWS].to_dict("records")]
        listings.append(Listing(headings, shown, len(rows) - len(shown), str(task)))
    return listings


def _accuracy_row(row: Mapping[Any, Any]) -> list[str | Cell]:
    errors = {name: "" if math.isnan(row[f"{name}_se"]) else f" ± {row[f'{name}_se']:.3f}" for name in _FIGURES}
    return [
        "All sites" if row["level"] == "cohort" else shortened(row["site"]),
        row["method"],
        row["evaluation"],
        shortened(row["label"]),
        Cell(number(row["infants"]) + ("" if row["grouping"] == "infant" else "*")),
        Cell(duration(row["scored_s"])),
        *(Cell(number(row[name], 3) + errors[name]) for name in _FIGURES),
    ]


def ungrouped_sites(metrics: pd.DataFrame) -> str:
    """The scored sites where each recording counted as its own infant."""
    names = metrics["site"][(metrics["level"] == "site") & (metrics["grouping"] != "infant")].unique()
    return _some(names, len(names))


def confusions(confusion: pd.DataFrame) -> list[Listing]:
    """A matrix for each way of estimating, summed over sites. Shares are of all the true class's time."""
    listings = []
    for heading, cells in confusion.groupby(["task", "method", "evaluation"]):
        times_s = cells.groupby(["true_label", "found_label"])["duration_s"].sum().to_dict()
        true_s = cells.groupby("true_label")["duration_s"].sum().to_dict()
        longest = sorted(true_s, key=lambda label: (label != BACKGROUND, -true_s[label]))[:_MOST_CLASSES]
        classes = sorted(longest, key=lambda label: (label != BACKGROUND, label))
        rows: list[list[str | Cell]] = []
        for true in classes:
            shares = [times_s.get((true, found), 0) / (true_s[true] or math.nan) for found in classes]
            filled = [Cell(MISSING) if math.isnan(share) else Cell(f"{share:.1%}", "heard", share) for share in shares]
            rows.append([shortened(str(true), 20), *filled, Cell(duration(true_s[true]))])
        headings = ["Your label ↓ found →", *(shortened(str(label), 20) for label in classes), "Time"]
        listings.append(Listing(headings, rows, len(true_s) - len(rows), ", ".join(map(str, heading))))
    return listings


def models(ledger: Ledger, present: Collection[str]) -> Listing:
    """Where the model of each `present` site came from. Sites of which the same is said share a row."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for task in ledger.scopes("models"):
        for (site, _), receipt in ledger.all(section("models", task)).items():
            if site in present:
                told = task, receipt["method"], ORIGINS[receipt["origin"]], _self_training(receipt)
                alike.setdefault(told, []).append(site)
    rows = [(_some(names, len(names)), *told) for told, names in alike.items()]
    headings = ["Site", "Task", "Method", "Model", "Self-training"]
    return Listing(headings, rows[:_MOST_ROWS], len(rows[_MOST_ROWS:]))


def _self_training(receipt: Mapping[str, Any]) -> str:
    if "self_training" not in receipt:
        return "Not run."
    record = receipt["self_training"]
    figures = ", ".join(
        f"{name.replace('_', ' ')} {round(value, 3):g}"
        for name, value in sorted(record.items())
        if type(value) in (int, float)
    )
    verdict = "Kept." if record["kept"] else "Not kept."
    return f"{verdict} {shortened(record['reason'], _SENTENCE)}" + (f" ({figures})" if figures else "")
