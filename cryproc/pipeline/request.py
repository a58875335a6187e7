"""What a user asked for, checked before anything is touched."""

from collections.abc import Iterable

from cryproc.errors import UsageError
from cryproc.io.config import Address, Config, load_settings
from cryproc.io.location import Location
from cryproc.settings import Settings
from cryproc.settings.section import Section
from cryproc.tasks import TASKS


class Request(Section):
    """The arguments of a run. It holds no key, so it may be logged and sent. No `tasks` means the default."""

    input: str
    out: str
    tasks: tuple[str, ...]
    method: str | None
    model: str | None
    adapt: bool
    measures: bool
    retrain: bool
    settings: Settings
    workers: int | None
    cluster: str


def check_choice(tasks: Iterable[str], method: str | None) -> None:
    for task in tasks:
        if task not in TASKS:
            raise UsageError(f"unknown task {task!r}; choose from {', '.join(TASKS)}")
        if method is not None and method not in TASKS[task].methods:
            raise UsageError(f"the task {task} has no method {method!r}; choose from {', '.join(TASKS[task].methods)}")


def make_request(
    input: Address,
    out: Address,
    *,
    tasks: str | Iterable[str] = (),
    method: str | None = None,
    model: Address | None = None,
    adapt: bool = True,
    measures: bool = True,
    retrain: bool = False,
    config: Config = None,
    workers: int | None = None,
    cluster: str = "local",
) -> Request:
    """Check the arguments of `cryproc.run`, and make its paths absolute. Raises `UsageError`."""
    chosen = tuple(dict.fromkeys([tasks] if isinstance(tasks, str) else tasks))
    check_choice(chosen or (() if model else ("cry",)), method)
    if model is not None and (retrain or len(chosen) > 1):
        raise UsageError("--model serves one task and trains nothing; leave out --retrain and any other --task")
    if "@" in cluster:
        raise UsageError("keys do not belong in a scheduler's address")
    source, store = Location.parse(input), Location.parse(out)
    settings = load_settings(config)
    if source == store and (not store.is_s3 or settings.input == settings.store):
        raise UsageError("the store cannot be the input itself; choose another --out")
    return Request(
        input=source.url,
        out=store.url,
        tasks=chosen,
        method=method,
        model=None if model is None else Location.parse(model).url,
        adapt=adapt,
        measures=measures,
        retrain=retrain,
        settings=settings,
        workers=workers,
        cluster=cluster,
    )
