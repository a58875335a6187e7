"""Tables of many row groups, made by shrinking the groups."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xarray as xr

import cryproc
from cryproc.io.location import Location
from cryproc.models.chunked import Findings
from cryproc.pipeline.publish import publish
from cryproc.pipeline.status import status
from cryproc.query import store as queries
from cryproc.settings import Settings
from cryproc.store import layout, records, tables
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import writing
from cryproc.store.schema import TABLES
from cryproc.timeline import Segment
from tests.pipeline.conftest import computed, run, table
from tests.support.cohorts import differences, write_cohort, write_recording


@pytest.fixture
def small_groups(monkeypatch):
    monkeypatch.setattr(tables, "GROUP_ROWS", 7)


def test_many_groups_hold_what_one_does(study, small_groups):
    cohort, store = study

    def state():
        zarr = {name: xr.open_zarr(store / "results.zarr", group=name).load() for name in TABLES}
        texts = [path.read_bytes() for path in (store / "report.html", *sorted(store.glob("tables/*.csv")))]
        return {name: table(store, name) for name in TABLES}, zarr, texts

    frames, zarr, texts = state()
    for name in ("segments", "units"):
        (store / tables.path(name)).unlink()
    assert set(computed(run(cohort, store))) == {"tables"}
    assert len(list(store.glob("results.zarr/units/start_s/*"))) > 4
    new_frames, new_zarr, new_texts = state()
    assert new_texts == texts
    for name in TABLES:
        pd.testing.assert_frame_equal(new_frames[name], frames[name])
        xr.testing.assert_identical(new_zarr[name], zarr[name])
    assert status(str(store), verify=True, settings=Settings()).exit_status == 0


def test_rows_that_are_copied_equal_rows_that_are_read_and_need_no_records(tmp_path, model, small_groups):
    cohort = write_cohort(tmp_path / "in", labelled=[])
    run(cohort, tmp_path / "grown", model=model)
    for record in tmp_path.glob("grown/records/*/*/south/r1.json"):
        record.unlink()
    for number, name in enumerate(["north/r0b", "south/a"]):
        write_recording(cohort / f"{name}.wav", 50 + number, labelled=False)
    assert computed(run(cohort, tmp_path / "grown", model=model))["annotate cry"] == 2
    run(cohort, tmp_path / "clean", model=model)
    assert differences(tmp_path / "grown", tmp_path / "clean") == [
        f"records/{kind}/cry/south/r1.json" for kind in ("measures", "segments")
    ]


def test_a_recording_with_very_many_segments(study):
    files, name, count = Files(Location.parse(study[1])), Name("south", "r1"), 60_000
    segments = [Segment(number / 10_000, (number + 1) / 10_000, "cry", 0.5) for number in range(count)]
    records.write_findings(files, layout.segment_record("cry", name), Findings(segments, None))
    with writing(files) as ledger:
        ledger.put("annotations/cry", name, ledger.get("annotations/cry", name) | {"key": "new", "segments": count})
        publish(ledger)
    assert table(study[1], "segments").query("site == 'south' and recording == 'r1'").segment.tolist() == [
        *range(count)
    ]


@pytest.mark.parametrize("spoil", [lambda text: text[:-9], lambda text: json.dumps({"segments": {"start_s": [1]}})])
def test_a_damaged_record_is_recomputed_alone(study, spoil):
    cohort, store = study
    before, record = table(store, "segments"), store / "records/segments/cry/south/r1.json"
    record.write_text(spoil(record.read_text()))
    (store / tables.path("segments")).write_bytes(b"")
    (store / "report.html").unlink()
    assert computed(run(cohort, store))["annotate cry"] == 1
    pd.testing.assert_frame_equal(table(store, "segments"), before)


@pytest.mark.parametrize("selection", [{"site": "south"}, {"recording": ["r0", "south/r2"]}, {"task": "phases"}])
def test_a_selection_from_a_large_table_reads_only_its_part(study, small_groups, monkeypatch, selection):
    (study[1] / "report.html").unlink()
    run(*study)
    wanted = {name: cryproc.open_store(study[1]).table(name, **selection) for name in ("segments", "units", "infants")}
    monkeypatch.setattr(queries, "_LARGE_ROWS", 0)
    store = cryproc.open_store(study[1])
    for name, frame in wanted.items():
        pd.testing.assert_frame_equal(store.table(name, **selection), frame)
    assert not {"segments", "units"} & set(store._read)


def test_rows_taken_from_every_group_do_not_keep_the_groups_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "GROUP_ROWS", 1000)
    files, rows = Files(Location.parse(tmp_path)), pa.table({"number": np.arange(21_000)})
    runs = {tables.Owner("cry", "north", f"{number:04d}"): tables.Run("key", 7) for number in range(3000)}
    with tables.writing(files, "units", rows.schema, runs) as writer:
        writer.append(rows)
    with tables.Stored(files, "units") as stored:
        taken = stored.take(list(runs)[::142])
    assert taken["number"].to_pylist() == np.arange(21_000).reshape(-1, 7)[::142].ravel().tolist()
    assert taken.get_total_buffer_size() < rows.nbytes / 20


def with_the_other_text_type(rows):
    """pandas 2 and 3 give Arrow different types for text."""
    other = pa.string() if rows["label"].type == pa.large_string() else pa.large_string()
    return rows.set_column(rows.column_names.index("label"), "label", rows["label"].cast(other))


@pytest.mark.parametrize("change", [with_the_other_text_type, lambda rows: rows.drop_columns("confidence")])
def test_a_table_that_other_versions_wrote_is_carried_on(study, change):
    cohort, store = study
    before, file = table(store, "segments"), store / tables.path("segments")
    old = pyarrow.parquet.ParquetFile(pa.BufferReader(file.read_bytes()))
    rows = change(old.read())
    with pyarrow.parquet.ParquetWriter(file, rows.schema) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({"cryproc.owners": old.metadata.metadata[b"cryproc.owners"]})
    write_recording(cohort / "south/new.wav", 9)
    run(cohort, store)
    pd.testing.assert_frame_equal(table(store, "segments").query("recording != 'new'").reset_index(drop=True), before)
