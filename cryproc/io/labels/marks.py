"""What the parser of each format returns, before names are interpreted."""

from typing import NamedTuple

from cryproc.errors import InputProblems


class Mark(NamedTuple):
    """A region as it was typed, or a point if it has no length."""

    start_s: float
    end_s: float
    name: str
    line: int


class Tier(NamedTuple):
    """Formats without tiers have one, whose name is None."""

    name: str | None
    marks: list[Mark]


class Malformed(Exception):
    """Pairs of a line number and what is wrong there. The reader adds the name of the file."""

    def __init__(self, *problems: tuple[int, str]) -> None:
        self.problems = problems


class NotLabels(InputProblems):
    """A `.txt` file holds something else, such as notes. It says nothing about the recording and can be passed over."""
