"""The steps of a run, as an orchestrator sees them, and how their progress is told."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

MOST_STAGES = 16
"""At one time. Where there are more sites, a stage serves several."""
_T = TypeVar("_T")


@dataclass(frozen=True)
class Stage:
    """One step for one site, or for the whole cohort if `site` is None. Running it again redoes only what is left."""

    name: str
    site: str | None
    run: Callable[[], None]


RunStages = Callable[[Sequence[Stage]], None]
"""Runs independent stages, at the same time if it can, and raises the first error."""


class Progress:
    """Told of the work as it is planned and done, from several threads. This one ignores it."""

    def start(self, step: str, total: int) -> None:
        """A step of `total` recordings or models begins."""

    def advance(self, step: str, done: float) -> None:
        """So many more are done; a long recording counts in fractions."""


def by_site(
    name: str, items: Iterable[_T], site_of: Callable[[_T], str], run: Callable[[list[_T]], None]
) -> list[Stage]:
    """One stage for each site that has items."""
    sites: dict[str, list[_T]] = defaultdict(list)
    for item in items:
        sites[site_of(item)].append(item)
    groups = [sorted(sites)[first::MOST_STAGES] for first in range(min(len(sites), MOST_STAGES))]
    return [
        Stage(
            name,
            group[0] if len(group) == 1 else f"{group[0]} and {len(group) - 1} more",
            partial(run, [item for site in group for item in sites[site]]),
        )
        for group in groups
    ]


def run_in_threads(stages: Sequence[Stage]) -> None:
    """The `RunStages` of a run without Prefect. After an error the other stages end with the executor."""
    if len(stages) == 1:
        stages[0].run()
        return
    pool = ThreadPoolExecutor(MOST_STAGES, "cryproc-stage")
    try:
        for future in as_completed([pool.submit(stage.run) for stage in stages]):
            future.result()
    finally:
        pool.shutdown(wait=False)
