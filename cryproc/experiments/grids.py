"""The values that the experiments try, by the name of the setting."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cryproc.errors import UsageError
from cryproc.settings import Settings
from cryproc.settings.file import validate_settings

Changes = dict[str, Any]
"""Values by full name, such as `hmm.states`."""
Grids = Mapping[str, Sequence[Any]]

_MOST_VALUES = 50
_DELTAS = ["delta", "delta_delta"]
DEFAULTS: Grids = {
    "hmm.states": (1, 2, 3, 4),
    "hmm.gaussians": (5, 10, 15, 20),
    "hmm.features": (
        ["mfcc"],
        ["mfcc", *_DELTAS],
        ["mfcc", "f0"],
        ["mfcc", "aperiodicity"],
        ["mfcc", *_DELTAS, "f0", "aperiodicity"],
        ["mfcc", *_DELTAS, "f0", "aperiodicity", "context"],
    ),
    "coro.hmm_states": (1, 2, 3, 4, 6),
    "coro.unit_window_s": (0.1, 0.3, 0.5),
    "coro.window_s": (0.1, 0.2, 0.3),
    "coro.shift_s": (0.05, 0.1, 0.3),
    "coro.min_clusters": (1, 3, 5),
    "coro.hidden_units": (3, 16, 100),
    # Last, because each of these values needs features of its own.
    "coro.energy_window_s": (0.05, 0.1, 0.2),
    "coro.pitch_window_s": (0.04, 0.1, 0.2),
    "prolongations.codebook_size": (30, 38, 64, 128, 256, 512),
    "prolongations.states": (5, 8, 10, 15),
}


def parse_grids(texts: Iterable[str]) -> dict[str, list[Any]]:
    """From the command line's `NAME=VALUE,VALUE`, in which values are TOML.

    >>> parse_grids(["hmm.states=1,2", 'hmm.features=["mfcc"]'])
    {'hmm.states': [1, 2], 'hmm.features': [['mfcc']]}
    """
    grids: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = text.partition("=")
        try:
            grids.setdefault(name.strip(), []).extend(tomllib.loads(f"values = [{values}]")["values"])
        except tomllib.TOMLDecodeError:
            raise UsageError(
                f"""cannot read --grid {name}; write it as hmm.states=1,2,3 or 'hmm.features=["mfcc"],["mfcc","f0"]'"""
            ) from None
    return grids


def choose_grids(given: Grids, settings: Settings) -> Grids:
    """The defaults with the `given` grids in their place. If any `coro` setting is given, only those are searched."""
    for name, values in given.items():
        if name not in DEFAULTS and not _is_coro(name):
            others = ", ".join(name for name in DEFAULTS if not _is_coro(name))
            raise UsageError(f"no experiment varies {name!r}; choose from {others} and the settings of coro")
        if not 1 <= len(values) <= _MOST_VALUES:
            raise UsageError(f"the grid of {name} needs 1 to {_MOST_VALUES} values, as in {name}=1,2")
        for value in values:
            changed(settings, {name: value})
    searched = any(map(_is_coro, given))
    return {name: values for name, values in DEFAULTS.items() if not (searched and _is_coro(name))} | dict(given)


def tables(settings: Settings, changes: Changes) -> dict[str, Any]:
    """The tables of a settings file: what the user had set, with the `changes`."""
    result = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for name, value in changes.items():
        table, _, key = name.partition(".")
        result.setdefault(table, {})[key] = value
    return result


def changed(settings: Settings, changes: Changes) -> Settings:
    return validate_settings(tables(settings, changes), "the grid")


def value_of(settings: Settings, name: str) -> Any:
    table, _, key = name.partition(".")
    return getattr(settings, table).model_dump(mode="json")[key]


def _is_coro(name: str) -> bool:
    return name.startswith("coro.")
