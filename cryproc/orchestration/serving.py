"""Serving the scheduled flows from this process."""

import cryproc.orchestration.telemetry  # noqa: F401

# isort: split
import re
from collections.abc import Mapping

import prefect
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.schedules import CronSchedule
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError
from tzlocal import get_localzone_name

from cryproc.errors import UsageError
from cryproc.execution.executor import Executor
from cryproc.io.location import Location
from cryproc.orchestration.deployments import Study, evaluate, nightly, retrain
from cryproc.orchestration.flows import check_server
from cryproc.store.layout import digest


def serve(study: Study, schedules: Mapping[str, str | None], *, name: str | None, timezone: str | None) -> None:
    """Register the deployments, and run them one at a time until interrupted.

    `schedules` gives each flow's cron expression; with None it runs on request only.
    """
    request = study.request()
    Executor(request.cluster, workers=request.workers, settings=request.settings.cluster)  # Refuse it now, not at 2 am.
    config = study.config and Location.parse(study.config).url
    absolute = {"input": request.input, "out": request.out, "model": request.model, "config": config}
    deployments = [
        each.to_deployment(
            name=_deployment_name(name, request.out),
            parameters={"study": study.model_dump() | absolute},
            schedules=_cron(schedules[each.__name__], timezone or get_localzone_name()),
            concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for each in ((nightly, evaluate) if study.model else (nightly, retrain, evaluate))
    ]
    check_server()
    prefect.serve(*deployments, limit=1)


def _deployment_name(name: str | None, store: str) -> str:
    """By default it differs from store to store, as a second deployment of one name would replace the first."""
    plain = re.sub(r"[^\w.-]+", "-", name or store.rpartition("/")[2])
    return plain if name else f"{plain}-{digest(store)[:6]}"


def _cron(expression: str | None, timezone: str) -> list[CronSchedule]:
    try:
        return [] if expression is None else [CronSchedule(cron=expression, timezone=timezone)]
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("timezone",):
            raise UsageError(f"{timezone!r} is not a time zone; give one like Europe/Rome") from None
        raise UsageError(f"{expression!r} is not a cron expression; '0 2 * * *' is every day at 02:00") from None
