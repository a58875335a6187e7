"""What cryproc can be asked to find, and by which methods."""

from dataclasses import dataclass

BACKGROUND = "background"
"""The class of every frame that no label covers. It is never written to a label file."""


@dataclass(frozen=True)
class Task:
    """`labels` is empty where the user's own label names are the classes. The default method comes first."""

    name: str
    labels: tuple[str, ...]
    methods: tuple[str, ...]


TASKS = {
    task.name: task
    for task in (
        Task("cry", ("cry",), ("lstm", "hmm", "coro")),
        Task("phases", ("exp_cry", "insp_cry"), ("lstm", "hmm")),
        Task("prolongations", (), ("hmm",)),
    )
}
