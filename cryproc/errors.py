"""The exceptions that cryproc raises on purpose. Their messages are written for users."""

from collections.abc import Iterable

_MOST_PROBLEMS_SHOWN = 50


class CryprocError(Exception):
    """Root of every deliberate error. The command line exits with 1 unless a subclass says otherwise."""


class UsageError(CryprocError):
    """Bad arguments, settings, manifest, labels or model. The command line exits with 2."""


class InputProblems(UsageError):
    """Every problem found in the user's files, each naming its file and, where it has one, its line."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        lines = self.problems[:_MOST_PROBLEMS_SHOWN]
        if hidden := len(self.problems) - len(lines):
            lines.append(f"... and {hidden} more")
        return "\n".join(lines)


class TrainingError(UsageError):
    """The labels or audio at hand cannot give a model; the message says what more is needed."""


class AudioError(CryprocError):
    """One recording cannot be decoded. That recording fails and the run goes on."""


class StoreError(CryprocError):
    """The store cannot be read or written."""


class UnavailableError(StoreError):
    """The store or the input is away, busy, or held by another run. The same work may succeed later."""


class DamagedError(StoreError):
    """Stored outputs lack a file, or one fails its checksum. The arguments are their paths within the store."""

    def __str__(self) -> str:
        return (
            f"the store's {', '.join(self.args[:5])} is incomplete or damaged; "
            "`cryproc status --verify` lists the damage, and the next run repairs it"
        )


class ClusterError(CryprocError):
    """Workers could not be started, reached or trusted."""
