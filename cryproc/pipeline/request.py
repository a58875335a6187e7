"""What a user asked for, checked before anything is touched."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from cryproc.errors import UsageError
from cryproc.io.location import Location
from cryproc.io.text import read_text
from cryproc.settings import Settings
from cryproc.settings.file import parse_settings, validate_settings
from cryproc.settings.section import Section
from cryproc.store.files import storage_errors
from cryproc.tasks import TASKS

Address = str | os.PathLike[str]
Config = Address | Settings | Mapping[str, Any] | None
_MOST_SETTINGS_BYTES = 1 << 20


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


def load_settings(config: Config) -> Settings:
    """Settings from a TOML file, or from its tables as a mapping. None gives the defaults."""
    if config is None or isinstance(config, Settings):
        return config or Settings()
    if isinstance(config, Mapping):
        return validate_settings(config, "config")
    location = Location.parse(config)
    try:
        return parse_settings(read_text(location, most_bytes=_MOST_SETTINGS_BYTES), str(location))
    except storage_errors(location) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise UsageError(f"cannot read the settings file {location}: {cause}") from None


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
