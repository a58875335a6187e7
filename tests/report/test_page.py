import base64
import io
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cryproc.errors import DamagedError
from cryproc.report import charts, listings
from cryproc.report.examples import MOST_EXAMPLES
from cryproc.report.page import render
from cryproc.report.tallies import Tallies
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import Ledger
from tests.report.stores import HISS, ODD_NAME, ODD_SITE, opened, run
from tests.support.cohorts import upload


def parsed(page):
    """The body as a tree, which also shows that every tag is closed."""
    return ElementTree.fromstring(re.search(rb"<body>.*</body>", page, re.DOTALL)[0].replace(b"<br>", b" "))


def report(store):
    return parsed((store / "report.html").read_bytes())


def text(element):
    return "".join(element.itertext())


def table(body, heading):
    """The rows of the first table that has this heading."""
    for found in body.iter("table"):
        headings, *rows = ([text(cell) for cell in row] for row in found.iter("tr"))
        if heading in headings:
            return [dict(zip(headings, row, strict=True)) for row in rows]
    return None


def pictures(body):
    return [Image.open(io.BytesIO(base64.b64decode(i.get("href").partition(",")[2]))) for i in body.iter("image")]


def test_page_is_self_contained_and_names_stay_text(ward):
    page, body = (ward / "report.html").read_text(), report(ward)
    assert "Content-Security-Policy\" content=\"default-src 'none';" in page
    assert not {element.tag for element in body.iter()} & {"script", "img", "audio", "a", "iframe"}
    assert all(link.startswith("data:") for link in re.findall(r'(?:href|src)="([^"]*)"', page))
    assert "url(" not in page
    assert str(ward.parent) not in page
    for said in (f"{ODD_SITE}/{ODD_NAME}", "model-labelled", "not a medical device"):
        assert said in text(body)


def test_sites_failures_and_flags(ward):
    body, frames = report(ward), opened(ward)[1]
    odd, north = table(body, "Audio")
    assert [north[name] for name in ("Recordings", "Labelled", "Failed", "Audio")] == ["3", "3", "0", "36.0 s"]
    assert (odd["Site"], odd["Failed"], odd["Audio"]) == (ODD_SITE, "1", "24.0 s")
    cried_s = frames["segments"].query("site == 'north' and task == 'cry'")["duration_s"].sum()
    assert float(north["Crying, min per hour"]) == pytest.approx(60 * cried_s / 36, abs=0.06)
    assert [row["Recording"] for row in table(body, "Cause")] == [f"{ODD_SITE}/broken"]
    assert [(row["Flag"], row["Recordings"]) for row in table(body, "Flag")] == [
        ("The same sound as another recording", "1")
    ]


def test_accuracy_is_that_of_the_tables_and_says_how_it_was_estimated(ward):
    body, frames = report(ward), opened(ward)[1]
    scored = frames["metrics"].query("task == 'cry' and level == 'site'").iloc[0]
    (row,) = table(body, "F1")
    assert (row["Estimated by"], row["Infants"]) == ("cross-validation", "3*")
    assert row["F1"] == f"{scored['f1']:.3f} ± {scored['f1_se']:.3f}"
    assert table(body, "background")[1]["cry"] == f"{scored['recall']:.1%}"
    assert "Each recording counted as its own infant at north" in text(body)
    frames["metrics"]["grouping"] = "infant"
    assert b"its own infant" not in render(opened(ward)[0], frames, Tallies())


def test_self_training_is_told_for_sites_that_are_still_there(ward):
    ledger = Ledger(opened(ward)[0].files)
    record = {"kept": False, "reason": "It got worse.", "agreement": 0.81234, "base": "x"}
    for site in ("a", "b", "gone"):
        ledger.put("models/cry", Name(site, ""), {"origin": "bundled", "method": "lstm", "self_training": record})
    assert listings.models(ledger, {"a", "b"}).rows == [
        ("a, b", "cry", "lstm", "bundled", "Not kept. It got worse. (agreement 0.812)")
    ]


def test_hours_are_rates_over_the_time_recorded_and_unrecorded_is_not_zero():
    hours = pd.DataFrame(
        {"hour_of_day": [3, 3, 5, np.nan], "cry_minutes": [10, 5, 0, 9], "recorded_minutes": [60, 30, 60, 30]}
    )
    chart = charts.hours_of_day(hours)
    heights = [height for height, _ in chart.bars]
    assert heights[3] * float(chart.y_ticks[-1][1]) == pytest.approx(10)
    assert (heights[4], heights[5], len(heights)) == (None, 0, 24)
    assert "30.0 min without a time of day" in chart.note
    assert not charts.hours_of_day(hours[3:]).bars


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.floats(1e-4, 1e5), min_size=1, max_size=200))
def test_histogram_counts_every_value_and_fits_its_axis(values):
    values += values[::3]
    tally = pd.Series(values).value_counts().sort_index().reset_index()
    chart = charts.histogram("", tally, np.geomspace(0.1, 10, 9), [1], "s")
    assert float(re.search("median (.*) s", chart.note)[1]) == pytest.approx(np.median(values), rel=0.005, abs=0.006)
    assert sum(height for height, _ in chart.bars) * int(chart.y_ticks[-1][1]) == pytest.approx(len(values))
    assert max(height for height, _ in chart.bars) <= 1
    assert chart.x_ticks == [(pytest.approx(0.5), "1")]


def test_examples_are_spectrograms_or_else_energy(ward, coro, clinic):
    assert [picture.height for picture in pictures(report(ward))] == [64] * MOST_EXAMPLES
    assert "reference: insp_cry" in text(report(ward))
    assert len(pictures(report(coro))) == 1
    assert "energy" in text(report(coro))
    assert "accuracy on this audio is unknown" in text(report(coro))
    assert f"reference: {HISS}" in text(report(clinic))
    assert "hour of day" not in text(report(clinic))


def test_cohort_in_which_everything_failed(ward, tmp_path):
    (tmp_path / "ward").mkdir()
    (tmp_path / "ward/a.wav").write_bytes(b"not audio")
    body = report(run(tmp_path / "ward", tmp_path / "store", model=ward / "models/cry/north"))
    assert table(body, "Audio")[0]["Failed"] == "1"
    assert not re.search(r"\b(nan|inf|None)\b", text(body))


def test_empty_tables(ward, tmp_path):
    ledger, frames, _ = opened(ward)
    empty = Ledger(Files(ledger.files.root / "nothing")), {name: frame[:0] for name, frame in frames.items()}
    assert "holds no recordings" in text(parsed(render(*empty, Tallies())))


def test_page_stays_small_and_reads_little_for_many_sites(ward, monkeypatch):
    ledger, frames, tallies = opened(ward)
    copies = pd.DataFrame({"copy": [str(number) for number in range(400)]})
    for name, frame in frames.items():
        many = frame.merge(copies, how="cross")
        frames[name] = pd.concat([frame, many.assign(site=many["site"] + many["copy"]).drop(columns="copy")])
        frames[name] = frames[name].reset_index(drop=True)
    read, names = Files.read, []
    monkeypatch.setattr(Files, "read", lambda files, name: names.append(name) or read(files, name))
    page = render(ledger, frames, tallies)
    assert len(page) < 500_000
    assert len(names) <= 5 * MOST_EXAMPLES
    assert "552 more rows are in tables/sites.csv" in text(parsed(page))


def test_same_bytes_from_a_copy_on_s3(ward, s3):
    assert render(*opened(upload(ward, f"{s3}/store"))) == (ward / "report.html").read_bytes()


def test_damaged_features_are_raised_and_the_next_run_mends_them(coro, tmp_path):
    store = shutil.copytree(coro, tmp_path / "store")
    (store / "features/coro/ward/a.zarr/energy_db/0").unlink()
    (store / "report.html").unlink()
    with pytest.raises(DamagedError, match="features/coro/ward/a"):
        render(*opened(store))
    run(coro.parent / "ward", store, method="coro", measures=False)
    assert (store / "report.html").read_bytes() == (coro / "report.html").read_bytes()


def test_page_does_not_load_matplotlib():
    code = "import sys, cryproc.report.page; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
