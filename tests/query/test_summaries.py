import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.store import schema
from cryproc.store.tables import conform
from cryproc.summaries.crying import Crying, counted, owned
from cryproc.summaries.totals import Totals
from cryproc.timeline import runs


def recording(name, duration_s, start=None, **fields):
    row = {"site": "a", "recording": name, "infant": "i", "status": "ok", "duration_s": duration_s, "cry_model": "m"}
    return row | {"start_time": pd.Timestamp(start)} | fields


def found(name, *spans, **fields):
    row = {"site": "a", "recording": name, "task": "cry", "segment": 0}
    return [row | {"start_s": start, "end_s": end, "duration_s": end - start} | fields for start, end in spans]


def totals(recordings, segments=(), units=(), **window):
    frames = conform(segments, schema.SEGMENTS), conform(units, schema.UNITS)
    recordings = counted(conform(recordings, schema.RECORDINGS))
    return Totals(Crying(recordings, *(owned(frame, recordings) for frame in frames)), **window)


def test_a_bare_date_counts_for_its_day_but_for_no_hour_of_day():
    both = totals([recording("r", 60, "2026-03-01", date_only=True), recording("s", 60, "2026-03-01 09:00")])
    assert both.table("hours").hour_of_day.fillna(-1).tolist() == [-1, 9]
    assert both.table("days").recorded_minutes.tolist() == [2]


def test_bouts_bridge_five_seconds_and_last_longer_than_five():
    #  0=1     6=7      12.1=====17.1        30======35.1 | next file: 0=1
    spans = (0, 1), (6, 7), (12.1, 17.1), (30, 35.1)
    summary = totals([recording("r", 36), recording("s", 9)], found("r", *spans) + found("s", (0, 1)))
    columns = ["start_s", "end_s", "cry_s", "segment_count"]
    assert summary.table("bouts")[columns].to_numpy().tolist() == [[0, 7, 2, 2], [30, 35.1, 5.1, 1]]


def test_crying_is_split_at_midnight_and_counted_where_it_starts():
    summary = totals([recording("r", 1800, "2026-03-01 23:50")], found("r", (540, 720)))
    for name in ("hours", "days"):
        table = summary.table(name)
        assert table["recorded_minutes"].tolist() == [10, 20]
        assert table["cry_minutes"].tolist() == table["bout_minutes"].tolist() == [1, 2]
        assert table["cry_minutes_per_hour"].tolist() == [6, 6]
        assert table["segment_count"].tolist() == table["bout_count"].tolist() == [1, 0]
        assert table["start_time"][1] == pd.Timestamp("2026-03-02")
    assert summary.table("hours")["hour_of_day"].tolist() == [23, 0]


def test_recordings_without_a_clock_keep_hours_of_their_own():
    recordings = [recording("r", 4000), recording("s", 60), recording("t", 60, "1970-01-01")]
    hours = totals(recordings).table("hours")
    assert hours["recording"].tolist() == ["", "r", "r", "s"]
    assert hours["offset_s"].tolist()[1:] == [0, 3600, 0]
    assert hours["start_time"].isna().tolist() == [False, True, True, True]
    assert totals(recordings, end=pd.Timestamp("2030")).table("sites")["recorded_minutes"].tolist() == [1]


def test_only_annotated_first_copies_count():
    recordings = [
        recording("failed", 600, status="failed"),
        recording("one", 60, duplicate_of="a/failed"),
        recording("other task", 600, cry_model="", prolongations_model="m"),
        recording("two", 60, duplicate_of="a/failed"),
    ]
    segments = [row for name in ("failed", "one", "two") for row in found(name, (0, 30))]
    site = totals(recordings, segments).table("sites").iloc[0]
    assert (site["recording_count"], site["recorded_minutes"], site["cry_minutes"]) == (1, 1, 0.5)


def test_phases_stand_in_only_where_there_is_no_cry_task():
    recordings = [recording("both", 60, phases_model="m"), recording("phases", 60, cry_model="", phases_model="m")]
    phases = [row for name in ("both", "phases") for row in found(name, (0, 2.95), (3, 6), (7, 13), task="phases")]
    rows = found("both", (0, 30)) + phases
    summary = totals(recordings, rows, rows)
    columns = ["task", "cry_minutes", "unit_count"]
    assert summary.table("recording_totals")[columns].to_numpy().tolist() == [["cry", 0.5, 1], ["phases", 0.2, 3]]
    assert summary.table("infants")["task"].tolist() == [""]


def test_infants_are_keyed_by_site_and_carry_what_their_recordings_share():
    recordings = [
        recording("r", 60, sex="f", age=1),
        recording("s", 60, sex="f", age=2),
        recording("t", 60, site="b", sex="m", age=3),
    ]
    units = found("r", (0, 1), (2, 3), f0_mean_hz=400) + found("s", (0, 4), f0_mean_hz=700) + found("s", (5, 7))
    infants = totals(recordings, units, units).table("infants")
    assert infants["sex"].tolist() == ["f", "m"]
    np.testing.assert_array_equal(infants["age"], [np.nan, 3])
    np.testing.assert_array_equal(infants["f0_mean_hz"], [500, np.nan])
    np.testing.assert_array_equal(infants["unit_median_s"], [1.5, np.nan])


@pytest.mark.parametrize("recordings", [[], [recording("r", None, status="failed")], [recording("r", 5)]])
def test_tables_without_crying_have_the_declared_types(recordings):
    for name, table in schema.SUMMARIES.items():
        frame = totals(recordings).table(name)
        pd.testing.assert_frame_equal(frame, conform(frame, table))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9000), st.integers(1, 9000)), min_size=1, max_size=4), st.integers(0, 9000))
def test_hours_equal_a_count_of_seconds(files, from_s):
    day, rng = pd.Timestamp("2026-03-01"), np.random.default_rng(from_s)
    heard, cried, recordings, segments = np.zeros(5 * 3600), np.zeros(5 * 3600), [], []
    for number, (start_s, duration_s) in enumerate(files):
        crying = np.repeat(rng.random(100) < 0.4, 97)[:duration_s]
        recordings.append(recording(str(number), duration_s, day + pd.Timedelta(seconds=start_s)))
        segments += found(str(number), *runs(crying).tolist())
        heard[start_s : start_s + duration_s] += 1
        cried[start_s : start_s + duration_s] += crying
    heard[:from_s] = cried[:from_s] = 0
    hours = totals(recordings, segments, start=day + pd.Timedelta(seconds=from_s)).table("hours")
    heard, cried = (seconds.reshape(5, -1).sum(axis=1) / 60 for seconds in (heard, cried))
    assert hours["hour_of_day"].tolist() == np.flatnonzero(heard).tolist()
    np.testing.assert_allclose(hours["recorded_minutes"], heard[heard > 0], atol=1e-6)
    np.testing.assert_allclose(hours["cry_minutes"], cried[heard > 0], atol=1e-6)
