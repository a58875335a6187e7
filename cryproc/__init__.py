"""Turn ward and home audio into a cry database.

`run` processes a cohort into a store, which `open_store` queries, `plot` draws from and `export` writes out. `annotate`
labels a single recording in memory. `evaluate` scores label files, and `experiment` repeats the papers' experiments.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cryproc.errors import CryprocError, UsageError
from cryproc.version import __version__

if TYPE_CHECKING:
    from cryproc.api.annotate import annotate
    from cryproc.api.export import export
    from cryproc.api.run import run
    from cryproc.experiments.run import experiment
    from cryproc.pipeline.evaluate import evaluate
    from cryproc.query.store import open_store
    from cryproc.report.plot import plot

__all__ = [
    "CryprocError",
    "UsageError",
    "__version__",
    "annotate",
    "evaluate",
    "experiment",
    "export",
    "open_store",
    "plot",
    "run",
]
_HOMES = {
    "annotate": "api.annotate",
    "evaluate": "pipeline.evaluate",
    "experiment": "experiments.run",
    "export": "api.export",
    "open_store": "query.store",
    "plot": "report.plot",
    "run": "api.run",
}


def __getattr__(name: str) -> Any:
    """Load each function on first use, so that importing cryproc costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module 'cryproc' has no attribute {name!r}")
    return getattr(import_module(f"cryproc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
