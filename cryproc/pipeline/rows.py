"""The cohort tables that come from the ledger alone: recordings, metrics and confusion."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from cryproc.metrics.frames import FRAME_S, score_rows
from cryproc.pipeline.sources import decoded, printable
from cryproc.store import layout, schema, tables
from cryproc.store.ledger import FAILURES, LABELS, SOURCES, Ledger, section

_PLAIN_NUMBER = r"-?(0|[1-9][0-9]{0,11})(\.[0-9]+)?"


def recordings(ledger: Ledger) -> pd.DataFrame:
    stored, sources, rows = decoded(ledger), ledger.all(SOURCES), []
    first_with: dict[str, layout.Name] = {}
    for name, source in sources.items():
        features, failure = stored.get(name, {}), ledger.get(FAILURES, name)
        facts = features.get("facts", {})
        # A header may add the time of day to a bare date.
        stated, in_header = source["start_time"] or "", facts.get("start_time") or ""
        start = in_header if in_header.partition("T")[0] == stated else stated or in_header
        original = first_with.setdefault(features["content"], name) if facts.get("level_db") is not None else name
        row = facts | name._asdict()
        row |= {
            "infant": source["infant"] or str(name),
            "status": "ok" if features and not failure else "failed",
            "error": printable(failure["cause"]) if failure else "" if features else "the last run did not finish it",
            "duration_s": features.get("duration_s"),
            "start_time": datetime.fromisoformat(start).replace(tzinfo=None) if start else None,
            "date_only": bool(start) and "T" not in start,
            "path": printable(source["path"]),
            "in_input": source["in_input"],
            "labelled": bool((ledger.get(LABELS, name) or {}).get("files")),
            "duplicate_of": "" if original == name else str(original),
        }
        for task in ledger.scopes("annotations"):
            row[f"{task}_model"] = (ledger.get(section("annotations", task), name) or {}).get("model")
        rows.append(row)
    frame = tables.conform(rows, schema.RECORDINGS)
    reserved = {tables.ROW} | {column.name for table in schema.TABLES.values() for column in table.columns}
    covariates = pd.DataFrame([source["covariates"] for source in sources.values()], dtype=schema.TEXT).fillna("")
    typed: dict[str, pd.Series] = {}
    for key in covariates:
        column = re.sub(r"[\s/\\%]+", "_", key)  # It also names a Zarr array.
        while column in reserved or column in typed or column.startswith("__"):
            column = f"manifest_{column}"
        typed[column] = _typed(covariates[key])
    return pd.concat([frame, pd.DataFrame(typed)], axis=1)


def _typed(text: pd.Series) -> pd.Series:
    """Numbers, where every filled cell is one as it stands; `007` is not."""
    filled = text[text != ""]
    if len(filled) and filled.str.fullmatch(_PLAIN_NUMBER).all():
        return filled.astype(float if len(filled) < len(text) or filled.str.contains(".", regex=False).any() else int)
    return text


def accuracy(ledger: Ledger) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The metrics and the confusion table."""
    rows, cells = [], []
    cohort: dict[tuple[Any, ...], dict[tuple[str, str], np.ndarray]] = defaultdict(dict)
    for heading, classes, counts in _trials(ledger):
        by_infant: dict[tuple[str, str], np.ndarray] = {}
        for recording, infant, matrix in counts:
            where = {"level": "recording", "recording": recording}
            rows += [heading | where | row for row in score_rows(matrix[None], classes)]
            by_infant[heading["site"], infant] = by_infant.get((heading["site"], infant), 0) + matrix
        stacked = np.array(list(by_infant.values()))
        rows += [heading | {"level": "site"} | row for row in score_rows(stacked, classes)]
        cohort[tuple((heading | {"site": ""}).items()), classes] |= by_infant
        for (true, found), frames in np.ndenumerate(stacked.sum(axis=0)):
            cell = {
                "true_label": classes[true],
                "found_label": classes[found],
                "duration_s": round(frames * FRAME_S, 2),
            }
            cells.append(heading | cell)
    for (items, classes), by_infant in cohort.items():
        pooled = score_rows(np.array(list(by_infant.values())), classes)
        rows += [dict(items) | {"level": "cohort"} | row for row in pooled]
    return tables.conform(rows, schema.METRICS), tables.conform(cells, schema.CONFUSION)


def _trials(ledger: Ledger) -> Iterator[tuple[dict[str, str], tuple[str, ...], list[tuple[str, str, np.ndarray]]]]:
    for task in ledger.scopes("metrics"):
        for (site, _), receipt in ledger.all(section("metrics", task)).items():
            evaluations = defaultdict(list)
            for evaluation, recording, infant, matrix in receipt["counts"]:
                if ledger.get(SOURCES, layout.Name(site, recording)):
                    evaluations[evaluation].append((recording, infant, np.array(matrix)))
            for evaluation, counts in evaluations.items():
                heading = {"task": task, "method": receipt["method"], "evaluation": evaluation, "site": site}
                yield heading | {"grouping": receipt["grouping"]}, tuple(receipt["classes"]), counts
