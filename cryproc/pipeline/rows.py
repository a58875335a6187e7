"""The rows of the cohort tables, from the ledger and the recordings' records."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from cryproc.errors import DamagedError
from cryproc.metrics.frames import FRAME_S, score_rows
from cryproc.pipeline.sources import decoded, printable
from cryproc.store import layout, records, schema, tables
from cryproc.store.ledger import FAILURES, LABELS, SOURCES, Ledger, section
from cryproc.store.outputs import Output, outputs

_PLAIN_NUMBER = r"-?(0|[1-9][0-9]{0,11})(\.[0-9]+)?"
_OWNER = ["task", "site", "recording"]
_RECORDS_AT_ONCE = 500


def recordings(ledger: Ledger) -> pd.DataFrame:
    stored, sources, rows = decoded(ledger), ledger.all(SOURCES), []
    first_with: dict[str, layout.Name] = {}
    for name, source in sources.items():
        features, failure = stored.get(name, {}), ledger.get(FAILURES, name)
        facts = features.get("facts", {})
        start = source["start_time"] or facts.get("start_time")
        original = first_with.setdefault(features["content"], name) if facts.get("level_db") is not None else name
        row = facts | name._asdict()
        row |= {
            "infant": source["infant"] or str(name),
            "status": "ok" if features and not failure else "failed",
            "error": printable(failure["cause"]) if failure else "" if features else "the last run did not finish it",
            "duration_s": features.get("duration_s"),
            "start_time": start and datetime.fromisoformat(start).replace(tzinfo=None),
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


def findings(ledger: Ledger, recorded: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """The segments and units, and the key of each recording's rows. Rows that are still current are not read again."""
    keys, changed = {}, {}
    for output in outputs(ledger, ["annotations"]):
        annotation = ledger.done(output.section, output.name)
        if annotation and annotation["segments"]:
            measures = ledger.done(section("measures", output.scope), output.name)
            owner = "\n".join((output.scope, *output.name))
            keys[owner] = layout.digest(annotation["key"], measures and measures["key"])
            changed[owner] = output, annotation["model"], measures is not None
    segments: list[pd.DataFrame] = []
    units: list[pd.DataFrame] = []
    try:
        (old_segments, old_keys), (old_units, unit_keys) = (tables.read(ledger.files, t) for t in ("segments", "units"))
    except DamagedError:  # Or never written: either way, the records have it all.
        pass
    else:
        current = {owner for owner, key in keys.items() if old_keys.get(owner) == unit_keys.get(owner) == key}
        changed = {owner: item for owner, item in changed.items() if owner not in current}
        for kept, old in ((segments, old_segments), (units, old_units)):
            kept.append(old[(old["task"] + "\n" + old["site"] + "\n" + old["recording"]).isin(current)])
    pending = list(changed.values())
    for first in range(0, len(pending), _RECORDS_AT_ONCE):
        new_segments, new_units = _read(ledger, pending[first : first + _RECORDS_AT_ONCE])
        segments.append(new_segments)
        units.append(new_units)
    return _complete(segments, schema.SEGMENTS, recorded), _complete(units, schema.UNITS, recorded), keys


def _read(ledger: Ledger, pending: list[tuple[Output, str, bool]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    paths = [layout.segment_record(output.scope, output.name) for output, *_ in pending]
    paths += [layout.measure_record(output.scope, output.name) for output, _, measured in pending if measured]
    found = records.read_many(ledger.files, paths)
    measures = iter(found[len(pending) :])
    segments: dict[str, list[Any]] = defaultdict(list)
    units: dict[str, list[Any]] = defaultdict(list)
    for (output, model, measured), record in zip(pending, found, strict=False):
        owner, count = dict(zip(_OWNER, (output.scope, *output.name), strict=True)), len(record["segments"]["start_s"])
        measure: records.Record = next(measures) if measured else {"f0_median_hz": [None] * count}
        numbered = record["segments"] | {"segment": range(count), "f0_median_hz": measure["f0_median_hz"]}
        _append(segments, numbered, owner | {"model": model})
        if measured and (starts := measure["units"]["start_s"]):
            ends = [np.nan, *measure["units"]["end_s"]]
            _append(units, measure["units"] | {"pause_before_s": np.subtract(starts, ends[:-1]).round(4)}, owner)
    return tables.conform(pd.DataFrame(segments), schema.SEGMENTS), tables.conform(pd.DataFrame(units), schema.UNITS)


def _append(table: dict[str, list[Any]], columns: Mapping[str, Any], constants: Mapping[str, str]) -> None:
    for name, values in columns.items():
        table[name].extend(values)
    for name, value in constants.items():
        table[name].extend([value] * len(columns["start_s"]))


def _complete(parts: list[pd.DataFrame], table: schema.Table, recorded: pd.DataFrame) -> pd.DataFrame:
    """Join the parts in order, and fill the columns that follow from others or from the manifest."""
    frame = pd.concat(parts or [tables.conform([], table)]).drop(columns=["infant", "start_time"])
    frame = frame.merge(recorded[["site", "recording", "infant", "start_time"]], on=["site", "recording"])
    frame["start_time"] += (frame["start_s"] * 1000).round().to_numpy(np.int64).astype("timedelta64[ms]")
    frame["duration_s"] = (frame["end_s"] - frame["start_s"]).round(4)
    return tables.conform(frame.sort_values([*_OWNER, "segment", "start_s"]), table)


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
