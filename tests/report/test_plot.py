import shutil
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cryproc.cli.main import dispatch
from cryproc.errors import UsageError
from cryproc.features.base import Variable
from cryproc.io.location import Location
from cryproc.report.excerpt import Excerpt, pool
from cryproc.report.plot import plot, seconds
from cryproc.report.wording import clock
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import SOURCES
from cryproc.store.series import Series, chunk_frames
from tests.report.stores import HISS, ODD_NAME, ODD_SITE, opened
from tests.support.cohorts import synthetic, upload


def stored(folder, values, hop_s):
    series, rows = Series(Files(Location.parse(folder)), "x.zarr", hop_s), chunk_frames(hop_s)
    for index, start in enumerate(range(0, len(values), rows)):
        series.write_chunk(index, {"x": values[start : start + rows]})
    series.finish(len(values), {"x": Variable("", "", 0, ("band", np.arange(values.shape[1])))}, {})
    return Series(series.files, series.path)


def lanes(figure):
    """The spans of each lane of labels, by its caption."""
    axes = next(axes for axes in figure.axes if axes.get_xlabel())
    spans = [[path.get_extents().intervalx for path in bars.get_paths()] for bars in axes.collections[1::2]]
    return dict(zip((label.get_text() for label in axes.get_yticklabels()), map(np.array, spans), strict=True))


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    values = np.random.default_rng(0).normal(size=(1000, 2)).astype(np.float16)
    values[280:330] = np.nan
    return values.astype(float), stored(tmp_path_factory.mktemp("noise"), values, 1)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:tests.report.test_plot")
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 999), st.integers(1, 1000), st.integers(1, 60))
def test_pooling_by_chunks_equals_pooling_the_whole(noise, start, length, columns):
    (values, series), span = noise, (start, start + length)
    mean, peak = (pool(series, "x", span, columns=columns, peak=peak) for peak in (False, True))
    step = round((mean.end_s - mean.start_s) / len(mean.values))
    parts = np.split(values[slice(*span)], range(step, len(values[slice(*span)]), step))
    assert mean.start_s == start
    assert len(parts) <= columns
    np.testing.assert_allclose(mean.values, [np.nanmean(part, axis=0) for part in parts], atol=1e-5)
    np.testing.assert_array_equal(peak.values, [np.nanmax(part, axis=0, initial=-np.inf) for part in parts])


def test_sixteen_hours_fit_in_little_memory_and_keep_one_loud_frame(tmp_path):
    values = np.zeros((16 * 3600 * 10, 16), np.float16)
    values[15 * 3600 * 10, 3] = 9
    series = stored(tmp_path, values, 0.1)
    tracemalloc.start()
    pooled = pool(series, "x", (0, 16 * 3600), columns=1200, peak=True)
    most_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert most_bytes < values.nbytes / 5
    assert pooled.times_s[pooled.values[:, 3].argmax()] == pytest.approx(15 * 3600, abs=48)


def test_labels_and_pitch_are_drawn_where_they_are(ward):
    figure = plot(ward, "north/r1")
    drawn, frames = lanes(figure), opened(ward)[1]
    found = frames["segments"].query("recording == 'r1' and task == 'cry'")
    truth = [interval[:2] for interval in sorted(synthetic(1).intervals) if interval.label == "cry"]
    np.testing.assert_allclose(drawn["found: cry"], found[["start_s", "end_s"]], atol=0.013)
    np.testing.assert_allclose(drawn["reference: cry"], truth, atol=0.013)
    assert [axes.get_ylabel() for axes in figure.axes[:3]] == ["frequency (Hz)", "F0 (Hz)", "score: cry"]
    times_s, f0_hz = figure.axes[1].lines[0].get_data()
    longest = found.loc[found["duration_s"].idxmax()]
    within = (times_s > longest["start_s"]) & (times_s < longest["end_s"])
    assert np.nanmedian(f0_hz[within]) == pytest.approx(longest["f0_median_hz"], rel=0.02)


def test_stretch_and_task(ward):
    figure = plot(ward, "r1", start="0:02", end=99, task="phases")
    assert figure.axes[0].get_xlim() == (2, 12)
    assert figure.axes[0].images[0].get_extent()[:2] == pytest.approx((2, 12), abs=0.03)
    assert list(lanes(figure)) == ["found: exp_cry", "found: insp_cry", "reference: exp_cry", "reference: insp_cry"]


def test_reference_shows_which_time_was_annotated(ward):
    ledger, name = opened(ward)[0], Name("north", "r1")
    ledger.put(SOURCES, name, ledger.get(SOURCES, name) | {"spans": [[3, 6]]})
    assert Excerpt(ledger, name, "cry", (0, 12), 12).reference()[0].covered == [(3, 6)]


def test_likelihood_curves_lie_over_the_spectrogram(clinic, tmp_path):
    sound, *_, curves = plot(clinic, "s0", out=tmp_path / "curves.png").axes
    assert sound.images
    assert curves.get_position().bounds == pytest.approx(sound.get_position().bounds)
    assert [text.get_text() for text in curves.figure.legends[0].get_texts()] == ["background", HISS]
    (times_s, background), (_, hiss) = (line.get_data() for line in curves.lines)
    assert 2 < times_s[np.argmax(hiss - background)] < 3


def test_features_without_mel_bands_give_an_energy_curve(coro):
    assert [axes.get_ylabel() for axes in plot(coro, "a").axes[:2]] == ["energy (dB)", "score: cry"]


def test_command_draws_odd_names_from_the_store_alone_on_disk_and_s3(ward, s3, tmp_path):
    copy = shutil.copytree(ward, tmp_path / "store", ignore=shutil.ignore_patterns("tables", "results.zarr"))
    for store, out in ((copy, tmp_path / "new/disk.png"), (upload(copy, f"{s3}/store"), tmp_path / "s3.png")):
        with pytest.raises(SystemExit) as stopped:
            dispatch(
                ["plot", str(store), f"{ODD_SITE}/{ODD_NAME}", "--start", "1.5", "--end", "0:09", "--out", str(out)]
            )
        assert not stopped.value.code
    assert Image.open(out).width == 1320
    assert out.read_bytes() == (tmp_path / "new/disk.png").read_bytes()


@pytest.mark.parametrize(
    ("recording", "options", "message"),
    [
        ("north/r2.wav", {}, "nearest name is 'north/r2'"),
        ("broken", {}, "no results to draw"),
        ("r1", {"task": "prolongations"}, "only for cry, phases"),
        ("r1", {"start": 12}, "lasts 12.00 s"),
        ("r1", {"start": float("nan")}, "outside the recording"),
        ("r1", {"start": 5, "end": 5}, "after the start"),
        ("r1", {"end": "1:75"}, "not a time"),
        ("r1", {"start": "1,5"}, "not a time"),
        ("r1", {"out": "r1.wav"}, "ends in .png"),
    ],
)
def test_mistakes_are_named(ward, recording, options, message):
    with pytest.raises(UsageError, match=message):
        plot(ward, recording, **options)


def test_name_at_two_sites_must_say_which(ward, tmp_path):
    store = shutil.copytree(ward, tmp_path / "store")
    (store / "ledger/9999999999.json").write_text('[["sources", "south", "r1", {}]]')
    with pytest.raises(UsageError, match="as in 'north/r1'"):
        plot(store, "r1")


@settings(derandomize=True)
@given(st.integers(0, 10**6))
def test_times_read_back_as_they_are_printed(time_s):
    assert seconds(clock(time_s)) == seconds(f"{time_s // 60}:{time_s % 60:02d}") == seconds(str(time_s)) == time_s
