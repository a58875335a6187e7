"""A stretch of a recording's features, scores or F0 contour, read from only the chunks that hold it."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cryproc.errors import DamagedError, UsageError
from cryproc.measures.definitions import HOP_S
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import SOURCES, Ledger, section
from cryproc.store.outputs import Output
from cryproc.store.series import Series
from cryproc.timeline import to_frame

if TYPE_CHECKING:
    import xarray as xr


class Place(NamedTuple):
    """Part of a recording, and the task if a row named one. An `end_s` of None is the recording's end."""

    name: Name
    start_s: float
    end_s: float | None
    task: str | None


def locate(where: Any, recording: str | None, start_s: float | None, end_s: float | None) -> Place:
    """From a site and a recording, or from one row of a table. Times that are given go before the row's."""
    row: dict[str, Any] = {"site": where, "recording": recording} if isinstance(where, str) else _fields(where)
    if not (row["site"] and row["recording"]):
        raise UsageError("give a site and a recording, or one row of a table that has both")
    first_s = float(row.get("start_s") or 0 if start_s is None else start_s)
    last_s = row.get("end_s") if end_s is None else end_s
    if not math.isfinite(first_s) or (last_s is not None and not first_s <= last_s < math.inf):
        raise UsageError(f"a stretch cannot run from {first_s} s to {last_s} s")
    return Place(Name(row["site"], row["recording"]), max(first_s, 0), last_s, row.get("task"))


def _fields(row: Any) -> dict[str, Any]:
    """A mapping, a named tuple, or one row of a DataFrame or Dataset."""
    fields = {}
    for name in ("site", "recording", "start_s", "end_s", "task"):
        field: Any = row.get(name) if hasattr(row, "get") else getattr(row, name, None)
        values = np.ravel(field).tolist()
        if len(values) != 1:
            raise UsageError(f"give one row, as with .iloc[0], and not {len(values)}")
        fields[name] = values[0]
    return fields


def read(files: Files, kind: str, scope: str, place: Place) -> "xr.Dataset":
    """The frames of one of `store.outputs.KINDS`, in single precision. Raises `DamagedError` for a missing chunk."""
    import xarray as xr

    output = Output(kind, scope, place.name)
    try:
        series = Series(files, output.group)
    except DamagedError:
        return _absent(Ledger(files), output, place)
    arrays = series.arrays
    timed = [name for name, array in arrays.items() if array["dimension_names"][0] == "time"]
    frames = _frames(place, series.hop_s, series.frame_count)
    values = series.read(timed, frames.start, frames.stop) | series.read([name for name in arrays if name not in timed])
    variables = {
        name: (
            arrays[name]["dimension_names"],
            found.astype(np.float32) if found.dtype == np.float16 else found,
            {key: value for key, value in arrays[name]["attributes"].items() if key != "scale_factor"},
        )
        for name, found in values.items()
    }
    return xr.Dataset(variables, attrs={key: value for key, value in series.attributes.items() if key != "sums"})


def _frames(place: Place, hop_s: float, count: int) -> range:
    stop = count if place.end_s is None else min(to_frame(place.end_s, hop_s), count)
    return range(to_frame(place.start_s, hop_s), stop)


def _absent(ledger: Ledger, output: Output, place: Place) -> "xr.Dataset":
    """Say why a group does not open. A recording in which nothing was found has no contour, and so no F0 anywhere."""
    import xarray as xr

    name = output.name
    if ledger.done(output.section, name):
        raise DamagedError(output.group)
    if ledger.get(SOURCES, name) is None:
        raise UsageError(f"the store has no recording {name.recording!r} at the site {name.site!r}")
    annotation = ledger.done(section("annotations", output.scope), name)
    features = annotation and ledger.done(section("features", annotation["feature_set"]), name)
    if output.kind == "measures" and annotation and features and not annotation["segments"]:
        time_s = np.array(_frames(place, HOP_S, math.ceil(features["duration_s"] / HOP_S))) * HOP_S
        return xr.Dataset({"f0_hz": ("time", np.full(len(time_s), np.nan, np.float32))}, {"time": time_s})
    held = [scope for scope in ledger.scopes(output.kind) if ledger.done(section(output.kind, scope), name)]
    others = f"only those of {', '.join(held)}" if held else "the recording failed, or no run has computed them"
    raise UsageError(f"the store has no {output.scope} {output.kind} of {name}: {others}")
