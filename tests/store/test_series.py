import numpy as np
import pytest
import xarray as xr

from cryproc.errors import DamagedError
from cryproc.features.base import Variable
from cryproc.io.location import Location
from cryproc.store.files import Files
from cryproc.store.series import Series

HOP_S = 10  # 30 frames to a chunk
VARIABLES = {"bands": Variable("some bands", "dB", 1, ("band", np.arange(3.0))), "level": Variable("a level", "dB", 1)}


def write(files, frames, *, finish=True, hop_s=HOP_S):
    values = {"bands": np.arange(frames * 3, dtype=np.float16).reshape(-1, 3), "level": np.full(frames, -99, "f2")}
    series, size = Series(files, "a.zarr", hop_s), round(300 / hop_s)
    for index in reversed(range(-(-frames // size))):
        series.write_chunk(index, {name: array[index * size :][:size] for name, array in values.items()})
    if finish:
        series.finish(frames, VARIABLES, {"sums": {}})
    return values


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("frames", [1, 30, 75])
def test_plain_xarray_reads_what_was_written(tmp_path, frames):
    values = write(Files(Location.parse(tmp_path)), frames)
    opened = xr.open_zarr(tmp_path / "a.zarr")
    np.testing.assert_array_equal(opened.bands, values["bands"])
    np.testing.assert_array_equal(opened.time, (np.arange(frames) + 0.5) * HOP_S)
    assert opened.bands.dims == ("time", "band")
    assert opened.level.attrs["units"] == "dB"
    assert xr.open_zarr(tmp_path / "a.zarr", consolidated=False).equals(opened)


def test_sums_in_xarray_do_not_overflow(tmp_path):
    write(Files(Location.parse(tmp_path)), 5000, hop_s=0.01)
    assert xr.open_zarr(tmp_path / "a.zarr").level.sum().compute() == -99 * 5000


def test_any_range_reads_back(files):
    values, series = write(files, 75), Series(files, "a.zarr")
    for start, stop in [(0, 75), (29, 31), (60, 200), (-5, 3), (80, 90), (40, 40)]:
        np.testing.assert_array_equal(
            series.read(["bands"], start, stop)["bands"], values["bands"][max(start, 0) : stop]
        )
    series.verify()


def test_a_group_does_not_open_before_its_marker(files):
    write(files, 75, finish=False)
    with pytest.raises(DamagedError):
        Series(files, "a.zarr")


@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "flipped"])
def test_a_bad_chunk_is_never_taken_for_data(files, damage):
    write(files, 75)
    name = "a.zarr/bands/1.0"
    data = files.read(name)
    if damage == "missing":
        files.delete([name])
    else:
        files.write(name, {"empty": b"", "cut": data[:-9], "flipped": data[:30] + b"\xff" + data[31:]}[damage])
    assert len(Series(files, "a.zarr").read(["bands"], 0, 30)["bands"]) == 30
    with pytest.raises(DamagedError):
        Series(files, "a.zarr").read(["bands"], 25, 35)
    with pytest.raises(DamagedError):
        Series(files, "a.zarr").verify()
