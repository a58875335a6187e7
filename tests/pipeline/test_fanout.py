"""How many jobs a cohort makes, with work that only counts its parts."""

from dataclasses import dataclass

import pytest

from cryproc.execution.executor import Executor
from cryproc.io.location import Location
from cryproc.jobs.work import Work
from cryproc.pipeline.context import Run
from cryproc.pipeline.fanout import Demand, fan_out
from cryproc.pipeline.request import make_request
from cryproc.pipeline.stages import Progress, run_in_threads
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import writing


@dataclass
class Counting(Work):
    seconds: float

    @property
    def cost_s(self):
        return self.seconds

    def begin(self):
        return max(round(self.seconds / 300), 1)

    def part(self, index):
        return index

    def finish(self, parts):
        return {"in_order": list(parts) == list(range(self.begin()))}


class CountingExecutor(Executor):
    jobs = 0
    last = None

    def map(self, function, jobs, *, light=False):
        for outcome in super().map(function, jobs):
            self.jobs += 1
            self.last = outcome[0] if outcome[0][0].results is None else self.last
            yield outcome


@pytest.mark.parametrize(
    ("recordings", "seconds", "slots", "least", "most"),
    [(5000, 5, 2, 16, 50), (1, 16 * 3600, 2, 16, 50), (1, 16 * 3600, 500, 192, 194), (20000, 3600, 500, 500, 12000)],
)
def test_jobs_keep_every_worker_busy_and_are_few(tmp_path, recordings, seconds, slots, least, most):
    request, files = make_request(tmp_path / "in", tmp_path), Files(Location.parse(tmp_path))
    executor = CountingExecutor(workers=0, settings=request.settings.cluster)
    executor.slots = slots
    works = [Counting(files, request.settings, Name("ward", str(n)), False, seconds) for n in range(recordings)]
    with writing(files) as ledger:
        run = Run(request, ledger, executor, Progress(), run_in_threads)
        fan_out(run, "count", [Demand(work, "counts", {"key": "k"}) for work in works], light=False)
    assert [receipt["in_order"] for receipt in ledger.all("counts").values()] == [True] * recordings
    assert least <= executor.jobs <= most
    assert len(executor.last) <= 20, "the last job is small, so that no worker waits long for another"
    assert len(executor.last[0].parts or ()) <= 1
