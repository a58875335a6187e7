"""What a label file says about one task."""

import json

from cryproc.errors import InputProblems
from cryproc.io.labels.names import CRY, CRY_CLASSES, PHASES, UNNAMED
from cryproc.io.labels.reading import LabelFile
from cryproc.settings.labels import LabelSettings
from cryproc.tasks import BACKGROUND, Task
from cryproc.timeline import Interval


def labels_for_task(label_file: LabelFile, task: Task, settings: LabelSettings) -> list[Interval] | None:
    """The sorted reference for `task`, residual classes included, or None where the file does not label that task.

    An empty list means that there is nothing to find. A name that the task cannot place raises InputProblems.
    """
    intervals = [interval for interval in label_file.intervals if interval.label != BACKGROUND]
    if not intervals:
        only_points = label_file.points and not label_file.intervals
        return None if only_points else []
    names = {interval.label for interval in intervals}
    if not task.labels:
        _refuse(label_file, names & {UNNAMED}, "NAME")
        return [interval for interval in intervals if interval.label not in CRY_CLASSES] or None

    _refuse(label_file, names - CRY_CLASSES - set(settings.residual), task.labels[0])
    if CRY in task.labels:
        cries = [interval for interval in intervals if interval.label == CRY]
        if phases := [interval for interval in intervals if interval.label in PHASES]:
            cries = _joined(sorted(cries + _joined(phases, 0 if cries else settings.bridge_s)), 0)
        return sorted(cries + [interval for interval in intervals if interval.label not in CRY_CLASSES])
    if CRY in names and names.isdisjoint(PHASES):
        return None
    return [interval for interval in intervals if interval.label != CRY]


def _joined(intervals: list[Interval], gap_s: float) -> list[Interval]:
    cries: list[Interval] = []
    for start_s, end_s, _ in intervals:
        if cries and round(start_s - cries[-1].end_s, 9) <= gap_s:
            cries[-1] = cries[-1]._replace(end_s=max(end_s, cries[-1].end_s))
        else:
            cries.append(Interval(start_s, end_s, CRY))
    return cries


def _refuse(label_file: LabelFile, unknown: set[str], example: str) -> None:
    first_lines: dict[str, int] = {}
    for interval, line in zip(label_file.intervals, label_file.lines, strict=True):
        if interval.label in unknown:
            first_lines.setdefault(interval.label, line)
    problems = []
    for name, line in first_lines.items():
        quoted = json.dumps(name[:80], ensure_ascii=False)
        problems.append(
            f"{label_file.path}, line {line}: {'a label has no name' if name == UNNAMED else f'unknown label {quoted}'}"
            f'. Under [labels] in the settings, say what it means (map = {{ {quoted} = "{example}" }}), ignore it '
            f'(map = {{ {quoted} = "{BACKGROUND}" }}), or model it as another sound (residual = [{quoted}])'
        )
    if problems:
        raise InputProblems(problems)
