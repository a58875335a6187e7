"""Plot any stretch of any recording, from the store alone."""

import io
import re
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from cryproc.errors import UsageError
from cryproc.io.config import Address, Config, load_settings
from cryproc.io.location import Location
from cryproc.report.excerpt import Excerpt, Span, recording_length_s
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import FAILURES, SOURCES, Ledger
from cryproc.store.outputs import stored_segments
from cryproc.tasks import TASKS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".pdf", ".svg")
_LEAST_S = 0.01
_TIME = re.compile(r"(?:(?:(\d{1,9}):(?=[0-5]\d:))?(\d{1,9}):(?=[0-5]\d(?!\d)))?(\d{1,9}\.?\d*|\.\d+)")


def plot(
    store: Address,
    recording: str,
    *,
    start: float | str = 0,
    end: float | str | None = None,
    task: str | None = None,
    out: Address | None = None,
    config: Config = None,
) -> "Figure":
    """Draw a recording's spectrogram, F0, scores and labels, and return the matplotlib figure.

    `recording` is `site/name`, or the name alone where only one site has it. `start` and `end` count from the start of
    the recording, in seconds or as `h:mm:ss`. `task` is by default the first that the recording is annotated for.
    `out` is a local .png, .pdf or .svg file to write.
    """
    if out is not None and ("://" in str(out) or Path(out).suffix.lower() not in _FORMATS):
        raise UsageError(f"cannot write the plot to {out}; name a local file that ends in {', '.join(_FORMATS)}")
    files = Files(Location.parse(store, load_settings(config).store))
    layout.require(files)
    ledger = Ledger(files)
    name = _find(ledger, recording)
    task, length_s = _annotated(ledger, name, task)
    span = _span(start, end, length_s)
    segments = stored_segments(ledger, task, name)

    from cryproc.report.figure import COLUMNS, draw  # matplotlib takes a while to load, and a mistake need not wait.

    figure = draw(Excerpt(ledger, name, task, span, COLUMNS), segments)
    if out is not None:
        _save(figure, Path(out).expanduser())
    return figure


def _find(ledger: Ledger, text: str) -> Name:
    names = list(ledger.all(SOURCES))
    matches = [name for name in names if str(name) == text] or [name for name in names if name.recording == text]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UsageError(f"several sites have a recording {text!r}; say which, as in {str(matches[0])!r}")
    nearest = get_close_matches(text, [str(name) for name in names], n=1, cutoff=0)
    advice = f"; the nearest name is {nearest[0]!r}" if nearest else ""
    raise UsageError(f"the store has no recording {text!r}{advice}")


def _annotated(ledger: Ledger, name: Name, wanted: str | None) -> tuple[str, float]:
    """The task to draw, and the length of the recording."""
    lengths_s = {task: length_s for task in TASKS if (length_s := recording_length_s(ledger, task, name))}
    if not lengths_s:
        cause = (ledger.get(FAILURES, name) or {}).get("cause", "no run has finished it")
        raise UsageError(f"{name} has no results to draw: {cause}")
    task = wanted or next(iter(lengths_s))
    if task not in lengths_s:
        raise UsageError(f"{name} is not annotated for the task {task!r}, only for {', '.join(lengths_s)}")
    return task, lengths_s[task]


def _span(start: float | str, end: float | str | None, length_s: float) -> Span:
    """An end past the recording's is cut back to it."""
    start_s, end_s = seconds(start), length_s if end is None else seconds(end)
    if not 0 <= start_s < length_s:
        raise UsageError(f"the start, {start_s:g} s, is outside the recording, which lasts {length_s:.2f} s")
    if end is not None and not round(end_s - start_s, 6) >= _LEAST_S:
        raise UsageError(f"the end, {end_s:g} s, must be at least {_LEAST_S} s after the start, {start_s:g} s")
    return start_s, min(end_s, length_s)


def seconds(time: float | str) -> float:
    """Seconds from a number, `m:ss` or `h:mm:ss`.

    >>> seconds("90"), seconds("1:30.5"), seconds("15:00:00")
    (90.0, 90.5, 54000.0)
    """
    if not isinstance(time, str):
        return float(time)
    if not (match := _TIME.fullmatch(time.strip())):
        raise UsageError(f"{time!r} is not a time in the recording; give seconds, m:ss or h:mm:ss, as in 90 or 1:30")
    hours, minutes, rest_s = map(float, match.groups("0"))
    return 3600 * hours + 60 * minutes + rest_s


def _save(figure: "Figure", path: Path) -> None:
    figure.savefig(image := io.BytesIO(), format=path.suffix[1:].lower(), dpi="figure")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(image.getvalue())
    except OSError as error:
        raise UsageError(f"cannot write the plot to {path}: {error.strerror}") from error
