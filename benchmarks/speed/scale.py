"""The driver's work on cohorts too large to process here: one real recording's results, filed many times over."""

from functools import partial
from pathlib import Path

from pyarrow.parquet import read_metadata

import cryproc
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.timing import Results, last_record, shell, wall_s
from cryproc.execution.executor import Executor
from cryproc.io.location import Location
from cryproc.settings.cluster import ClusterSettings
from cryproc.store import tables
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import SOURCES, writing
from cryproc.store.outputs import outputs

_SITES = 10


def scale(inputs: Inputs) -> Results:
    with Executor(settings=ClusterSettings()) as executor:
        list(executor.map(abs, range(10)))
        yield "Empty jobs through Dask", f"{1000 / wall_s(lambda: list(executor.map(abs, range(1000)))):.0f} a second"
    cryproc.run(inputs.night(1), store := inputs.fresh(), adapt=False, workers=0)
    sizes = [entry.size for entry in Location.parse(store).walk() if "/night." in entry.name]
    yield "Stored for 1 h", f"{len(sizes)} files, {sum(sizes) / 1e6:.0f} MB"
    for hours in (1000, 10000):
        cohort, store = inputs.night(1), inputs.fresh()
        cryproc.run(cohort, store, adapt=False, workers=0)
        _replicate(store, hours)
        for case, source in (("all rows new", cohort), ("one recording added", inputs.clips(1))):
            timed = shell("run", source, "--out", store, "--no-adapt")
            rows = sum(read_metadata(store / tables.path(name)).num_rows for name in ("segments", "units"))
            tables_s = last_record(store)["seconds"]["tables"]
            yield f"{hours} h, {rows:,} rows, {case}", f"{timed} (tables {tables_s:.1f})"
        yield f"{hours} h, nothing new", str(shell("run", inputs.clips(1), "--out", store, "--no-adapt"))
        query_s = wall_s(partial(cryproc.open_store(store).table, "units", infant="3"))
        yield f"{hours} h, the units of one infant", f"{query_s:.1f} s"
    inputs.fresh()


def _replicate(store: Path, copies: int) -> None:
    with writing(Files(Location.parse(store))) as ledger:
        originals, (source,) = list(outputs(ledger)), ledger.all(SOURCES).values()
        for number in range(1, copies):
            name = Name(f"site{number % _SITES}", f"copy{number}")
            ledger.put(SOURCES, name, source | {"path": f"/elsewhere/{name}.wav", "infant": str(number // 100)})
            for original in originals:
                copy = original._replace(name=name)
                ledger.put(
                    copy.section, name, (ledger.get(original.section, original.name) or {}) | {"content": name[1]}
                )
                for link, target in zip([copy.group, *copy.files], [original.group, *original.files], strict=True):
                    (store / link).parent.mkdir(parents=True, exist_ok=True)
                    (store / link).symlink_to(store / target)
