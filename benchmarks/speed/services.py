"""Detection through each interface and storage. MinIO and the Prefect server share this machine's cores."""

import contextlib
import os
import sys
import uuid
from collections.abc import Iterator

import cryproc
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.timing import DETECT, Results, shell, steps, wall_s, watch
from tests.support.cohorts import upload
from tests.support.prefect import PrefectServer
from tests.support.services import Minio, Service, answers, free_port

_ROUND_TRIP_S = 0.02
_SCRIPT = "import sys, cryproc; cryproc.run(*sys.argv[1:], adapt=False, measures=False)"


@contextlib.contextmanager
def _bucket(inputs: Inputs) -> Iterator[tuple[Minio, str]]:
    (folder := inputs.fresh("minio")).mkdir()
    with Minio(folder) as minio:
        os.environ.update(minio.environment)
        yield minio, minio.make_bucket("speed")
    inputs.fresh("minio")


def interfaces(inputs: Inputs) -> Results:
    (folder := inputs.fresh("flows")).mkdir()
    cohorts = {"One clip": inputs.clips(1), "1 h": inputs.studio(6, 10), "500 clips": inputs.clips(500)}
    with _bucket(inputs) as (_, bucket), PrefectServer(folder) as server:
        for name, cohort in cohorts.items():
            for storage, source in (("folder", cohort), ("S3", upload(cohort, f"{bucket}/{cohort.name}"))):
                stores = [inputs.fresh(f"store-{n}") if source == cohort else f"{bucket}/{uuid.uuid4()}" for n in "123"]
                times = {
                    "command": shell("run", source, "--out", stores[0], *DETECT),
                    "Python": watch([sys.executable, "-c", _SCRIPT, source, stores[1]]),
                    "flow": shell("run", source, "--out", stores[2], *DETECT, env={"PREFECT_API_URL": server.url}),
                }
                yield f"{name}, {storage}", ", ".join(f"{way} {timed.wall_s:.1f} s" for way, timed in times.items())


def s3(inputs: Inputs) -> Results:
    with _bucket(inputs) as (minio, bucket):
        port = free_port()
        far = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
        relay = [sys.executable, "-m", "benchmarks.speed.distance", port, minio.url.rpartition(":")[2], _ROUND_TRIP_S]
        health = f"{far['AWS_ENDPOINT_URL']}/minio/health/live"
        with Service(relay, inputs.folder / "relay.log", ready=lambda: answers(health)):
            for name, cohort in (("1 h", inputs.studio(6, 10)), ("500 clips", inputs.clips(500))):
                source, store = upload(cohort, f"{bucket}/{cohort.name}"), f"{bucket}/{cohort.name}-far"
                timed = shell("run", source, "--out", store, *DETECT, env=far)
                yield f"{name}, {1000 * _ROUND_TRIP_S:.0f} ms away", f"{timed} ({steps(store)})"
        for name, cohort in (("16 h", inputs.night(16)), ("5000 clips", inputs.clips(5000))):
            source, store = upload(cohort, f"{bucket}/{cohort.name}"), f"{bucket}/{cohort.name}-store"
            yield name, f"{shell('run', source, '--out', store, *DETECT)} ({steps(store)})"
        yield "5000 clips, nothing new", str(shell("run", source, "--out", store, *DETECT))
        yield "`open_store` and its segments", f"{wall_s(lambda: cryproc.open_store(store).table('segments'), 3):.2f} s"
