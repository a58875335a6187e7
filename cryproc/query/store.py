"""`cryproc.open_store`."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from cryproc.errors import DamagedError, UsageError
from cryproc.io.config import Address, Config, load_settings
from cryproc.io.location import Location
from cryproc.query import series
from cryproc.query.selection import Moment, Names, Selection, some
from cryproc.settings import Settings
from cryproc.store import layout, tables
from cryproc.store.files import Files
from cryproc.store.schema import SUMMARIES, TABLES
from cryproc.summaries.crying import BOUT_GAP_S, CRY_TASKS, SHORT_BOUT_S, Crying, counted, owned
from cryproc.summaries.totals import Totals
from cryproc.tasks import TASKS

if TYPE_CHECKING:
    import xarray as xr

_DAY_S = 86_400
_LARGE_ROWS = 1_000_000


def open_store(url: Address, *, config: Config = None) -> "Store":
    """Open a store in a folder or on S3, for reading. `config` is needed only for the S3 settings that it holds."""
    settings = load_settings(config)
    files = Files(Location.parse(url, settings.store))
    layout.require(files)
    return Store(files, settings)


@dataclass(frozen=True, repr=False, eq=False)
class Store:
    """A store, or a selection from it. A table is read on first use and then kept, unless it is large and narrowed.

    `store.table("segments")` is a pandas DataFrame; `store.segments` and `store["segments"]` are xarray Datasets.
    """

    files: Files
    settings: Settings
    selection: Selection = field(default_factory=Selection)
    _read: dict[str, pd.DataFrame] = field(default_factory=dict)

    def select(
        self,
        *,
        site: Names = None,
        infant: Names = None,
        recording: Names = None,
        task: Names = None,
        start: Moment = None,
        end: Moment = None,
    ) -> "Store":
        """The same store, narrowed. Each name may be a list. The time is the recorders', and `end` is excluded."""
        names = {"site": site, "infant": infant, "recording": recording, "task": task}
        if all(value is None for value in (*names.values(), start, end)):
            return self
        return replace(self, selection=self.selection.narrowed(self._stored("recordings"), names, start, end))

    def table(self, name: str, **selection: Any) -> pd.DataFrame:
        """A table, narrowed by any of the arguments of `select`."""
        return self.select(**selection)._selected(name).reset_index(drop=True).copy()

    @property
    def whole(self) -> "Store":
        """The store without any selection."""
        return replace(self, selection=Selection())

    def counted(self) -> pd.DataFrame:
        """The selected recordings that count in the summaries, each with the `task` that stands for its crying."""
        return self.selection.overlapping(counted(self._stored("recordings"), self.selection.tasks(CRY_TASKS)))

    def summarise(
        self, name: str, *, bout_gap_s: float = BOUT_GAP_S, short_bout_s: float = SHORT_BOUT_S
    ) -> pd.DataFrame:
        """A summary table of the selection, worked out afresh with another rule for bouts.

        Gaps up to `bout_gap_s` are bridged, and what then lasts no longer than `short_bout_s` is no bout.
        """
        if name not in SUMMARIES:
            raise UsageError(f"there is no summary {name!r}; choose from {', '.join(SUMMARIES)}")
        if not (0 <= bout_gap_s <= _DAY_S and 0 <= short_bout_s <= _DAY_S):
            raise UsageError(f"bout_gap_s and short_bout_s must be from 0 to {_DAY_S} seconds")
        recordings = self.counted()
        found = (owned(self._covering(table), recordings) for table in ("segments", "units"))
        crying = Crying(recordings, *found, bout_gap_s=bout_gap_s, short_bout_s=short_bout_s)
        return Totals(crying, start=self.selection.start, end=self.selection.end).table(name)

    def __getitem__(self, name: str) -> "xr.Dataset":
        import xarray as xr

        columns = tables.variables(self.table(name), TABLES[name])
        variables = {column: (tables.ROW, values, attributes) for column, (values, attributes) in columns.items()}
        text = [column for column, (values, _) in columns.items() if values.dtype.kind == "O"]
        return xr.Dataset(variables, attrs={"description": TABLES[name].meaning}).set_coords(text)

    def __getattr__(self, name: str) -> "xr.Dataset":
        if name not in TABLES:
            raise AttributeError(f"a store has no {name!r}; its tables are {', '.join(TABLES)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *TABLES]

    def features(
        self,
        where: Any,
        recording: str | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
        *,
        feature_set: str = "cry",
    ) -> "xr.Dataset":
        """The stored features along `time`. `where` is a row of a table, such as a segment, or else a site."""
        return series.read(self.files, "features", feature_set, series.locate(where, recording, start_s, end_s))

    def scores(
        self,
        where: Any,
        recording: str | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
        *,
        task: str | None = None,
    ) -> "xr.DataArray":
        """The model's output, shape (time, track). The task is the row's, or else the recording's first."""
        place = series.locate(where, recording, start_s, end_s)
        return series.read(self.files, "annotations", task or self._task(place), place)["score"]

    def f0(
        self,
        where: Any,
        recording: str | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
        *,
        task: str | None = None,
    ) -> "xr.DataArray":
        """The F0 contour in Hz along `time`: NaN outside the segments and where the sound is unvoiced."""
        place = series.locate(where, recording, start_s, end_s)
        return series.read(self.files, "measures", task or self._task(place), place)["f0_hz"]

    def __repr__(self) -> str:
        lines = [f"<cryproc store {self.files.root}>"]
        lines += [f"Selected:   {self.selection}"] if str(self.selection) else []
        try:
            recorded = self._selected("recordings")
        except (DamagedError, UsageError) as error:
            return "\n".join([*lines, str(error)])
        failed, infants = (recorded["status"] != "ok").sum(), len(recorded.groupby(["site", "infant"]))
        lines += [
            f"Sites:      {some(set(recorded['site']))}",
            f"Infants:    {infants}",
            f"Recordings: {len(recorded)} ({recorded['duration_s'].sum() / 3600:.2f} h; {failed} failed)",
            f"Tasks:      {', '.join(_tasks(recorded)) or 'none'}",
            f"Tables:     {', '.join(TABLES)}",
            "Use .table(name) for pandas or .<name> for xarray, .select(...), and .features, .scores or .f0 of a row",
        ]
        return "\n".join(lines)

    def _task(self, place: series.Place) -> str:
        if place.task:
            return place.task
        recorded = self._stored("recordings")
        own = recorded[(recorded["site"] == place.name.site) & (recorded["recording"] == place.name.recording)]
        return next(iter(self.selection.tasks(_tasks(own))), "cry")

    def _stored(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise UsageError(f"there is no table {name!r}; choose from {', '.join(TABLES)}")
        if name not in self._read:
            try:
                self._read[name] = tables.read(self.files, name)
            except DamagedError:
                if not self.files.names(layout.TABLES):
                    raise UsageError(f"{self.files.root} has no tables yet; they come when a run finishes") from None
                raise
        return self._read[name]

    def _covering(self, name: str) -> pd.DataFrame:
        """The segments or units of the selected recordings at least. Of a large table, only those are read."""
        if name in self._read or self.selection == Selection():
            return self._stored(name)
        with tables.Stored(self.files, name) as stored:
            if stored.rows < _LARGE_ROWS:
                return self._stored(name)
            names = self._selected("recordings")[["site", "recording"]].to_numpy()
            owners = (tables.Owner(task, *own) for task in self.selection.tasks(TASKS) for own in names)
            return stored.take(owners).to_pandas()

    def _selected(self, name: str) -> pd.DataFrame:
        selection = self.selection
        if name in SUMMARIES and (selection.timed or selection.columns - {"site"}):
            return self.summarise(name)
        frame = self._covering(name) if name in ("segments", "units") else self._stored(name)
        if name == "recordings":
            return selection.overlapping(frame)
        if "start_s" in frame:
            return selection.starting(frame)
        if selection.whole_sites:
            return selection.named(frame)
        if "recording" not in frame:
            raise UsageError(f"the table {name} is by site, so it can be narrowed only by site and task")
        return selection.named(frame).merge(self._selected("recordings")[["site", "recording"]])


def _tasks(recordings: pd.DataFrame) -> list[str]:
    return [task for task in TASKS if (recordings[f"{task}_model"] != "").any()]
