"""A cohort from a CSV manifest."""

import posixpath
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Any

from cryproc.errors import InputProblems, UsageError
from cryproc.io.cohort import cells
from cryproc.io.cohort.listing import Listing
from cryproc.io.cohort.records import Cohort, LabelSource, Recording, caseless, named
from cryproc.io.cohort.table import Row, read_rows
from cryproc.io.location import Entry, Location
from cryproc.io.numbers import decimal_marks
from cryproc.settings.s3 import S3Settings
from cryproc.timeline import merged

_SPAN_COLUMNS = ("annotated_start_s", "annotated_end_s")
_SPAN_WORDS = r"(annot[a-z]*|span|label[a-z]*|range)"
_TIME = r"(\d+([.,]\d+)?|\d+:\d\d:\d\d)"
_LIKE_A_SPAN = re.compile(
    rf"({_SPAN_WORDS} )?(start|end|from|to|onset|offset)( (ms|min|mins|minutes?|h|hours?|sec|seconds|time))? ?={_TIME}"
    rf"|{_SPAN_WORDS}( [a-z]+)* ?={_TIME} ?[-\u2013] ?{_TIME}"
)
"""A heading and its cell that seem to give a span. Carried through as a covariate, it would silently not count."""


def read_manifest(manifest: Location, s3: S3Settings) -> Cohort:
    """Raises InputProblems with everything that is wrong. Missing audio is no such problem: that recording fails."""
    rows, problems = read_rows(manifest)
    problems += _unread_spans(rows)
    reader = _RowReader(manifest.parent, s3, rows)
    recordings: dict[str, tuple[int, Recording]] = {}
    for row in rows:
        recording, faults = reader.read(row)
        if recording and not faults:
            line, earlier = recordings.setdefault(recording.audio.url, (row.line, recording))
            if earlier is not recording:
                faults = [f"line {line} gives the same file another {name}" for name in _conflicts(earlier, recording)]
                recordings[recording.audio.url] = line, _combined(earlier, recording)
        problems += [(row.line, fault) for fault in faults]
    if problems:
        raise InputProblems(f"{manifest}, line {line}: {problem}" for line, problem in sorted(problems))
    if not rows:
        raise UsageError(f"{manifest} lists no recordings")
    found = [recording for _, recording in recordings.values()]
    if all(recording.size < 0 for recording in found):
        raise UsageError(
            f"{manifest}: none of its files exist, such as {found[0].audio}; paths count from the manifest's folder"
        )
    return Cohort(named(found), _notes(found))


class _RowReader:
    """Lists each folder once, and knows what the columns as a whole show about dates and numbers."""

    def __init__(self, home: Location, s3: S3Settings, rows: list[Row]) -> None:
        self._home = home
        self._s3 = s3
        self._listings: dict[str, Listing] = {}
        self._day_first = cells.day_comes_first(row.cells.get("start_time", "") for row in rows)
        self._marks = decimal_marks(row.cells.get(name, "") for row in rows for name in _SPAN_COLUMNS)
        sites = Counter(row.cells["site"] for row in rows if row.cells.get("site"))
        self._sites = {_loosely(site): site for site, _ in reversed(sites.most_common())}
        self._infants: dict[str, str] = {}

    def read(self, row: Row) -> tuple[Recording | None, list[str]]:
        faults = []
        fields: dict[str, Any] = {}
        for name, parse in (("start_time", self._start_time), ("spans", self._spans), ("labels", self._labels)):
            try:
                fields[name] = parse(row)
            except (ValueError, UsageError) as error:
                faults.append(str(error))
        if self._sites and not row.cells["site"]:
            faults.append("the site is empty; fill it in on every row")
        try:
            listing, entry = self._locate(row.cells["path"])
        except UsageError as error:
            return None, [*faults, str(error)]
        audio = listing.folder / entry.name
        site, name = self._site_and_name(audio, self._sites.get(_loosely(row.cells.get("site", "")), ""))
        fields["labels"] = fields.get("labels") or listing.labels_beside(entry.name)
        infant = row.cells.get("infant") or None
        if infant and (other := self._infants.setdefault(_loosely(infant), infant)) != infant:
            faults.append(f"infants {other!r} and {infant!r} may be one; spell them alike, or tell them further apart")
        recording = Recording(site, name, audio, entry.size, entry.stamp, infant=infant, covariates=row.covariates)
        return replace(recording, **fields), faults

    def _locate(self, cell: str) -> tuple[Listing, Entry]:
        if not cell or "\0" in cell:
            raise UsageError("the path is empty or not text")
        path = cell.replace("\\", "/")
        if re.match(r"/|~/|[A-Za-z][A-Za-z0-9+.-]+://", path):
            location = Location.parse(path, self._s3)
        else:
            joined = posixpath.normpath(f"{self._home.path.rstrip('/')}/{path}")
            location = replace(self._home, url=f"s3://{joined}" if self._home.is_s3 else joined)
        folder = location.parent
        if location.is_s3 and ("/" not in location.path or location.path.startswith(".")):
            raise UsageError("the path does not lead to a file in a bucket")
        if folder.url not in self._listings:
            self._listings[folder.url] = Listing(folder, folder.walk(deep=False))
        listing = self._listings[folder.url]
        return listing, listing.find(location.name) or Entry(location.name, -1, "")

    def _site_and_name(self, audio: Location, site: str) -> tuple[str, str]:
        """As for a folder: the site is the first subfolder, and the name is the path inside the site."""
        inside = audio.url.removeprefix(f"{self._home.url.rstrip('/')}/")
        below_home = inside != audio.url
        parts = (inside if below_home else audio.path).split("/")
        if not site:
            site = parts[0] if below_home and len(parts) > 1 else audio.parent.name or "site"
        folders = [caseless(part) for part in parts[:-1]]
        if caseless(site) in folders:
            return site, "/".join(parts[folders.index(caseless(site)) + 1 :])
        return site, inside if below_home else audio.name

    def _labels(self, row: Row) -> tuple[LabelSource, ...]:
        cell = row.cells.get("labels", "")
        if cells.is_missing(cell):
            return ()
        listing, entry = self._locate(cell)
        if entry.size < 0:
            raise ValueError(f"the label file {listing.folder / entry.name} does not exist")
        return (listing.source(entry),)

    def _start_time(self, row: Row) -> str | None:
        cell = row.cells.get("start_time", "")
        return None if cells.is_missing(cell) else cells.parse_time(cell, day_first=self._day_first)

    def _spans(self, row: Row) -> tuple[tuple[float, float], ...] | None:
        given = [cell for name in _SPAN_COLUMNS if not cells.is_missing(cell := row.cells.get(name, ""))]
        if not given:
            return None
        if len(given) == 1:
            raise ValueError(f"an annotated span needs both {' and '.join(_SPAN_COLUMNS)}")
        start_s, end_s = (cells.parse_seconds(cell, marks=self._marks) for cell in given)
        if end_s <= start_s:
            raise ValueError(f"the annotated span ends at {end_s:.10g} s, no later than its start at {start_s:.10g} s")
        return ((start_s, end_s),)


def _loosely(name: str) -> str:
    """A site or an infant, without the differences that come from typing it again."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") or name


def _conflicts(one: Recording, other: Recording) -> list[str]:
    pairs = {name: (getattr(one, name), getattr(other, name)) for name in ("site", "infant", "start_time")}
    pairs |= {name: (value, other.covariates[name]) for name, value in one.covariates.items()}
    return [name for name, (first, second) in pairs.items() if first and second and first != second]


def _combined(one: Recording, other: Recording) -> Recording:
    return replace(
        one,
        labels=tuple(dict.fromkeys(one.labels + other.labels)),
        infant=one.infant or other.infant,
        start_time=one.start_time or other.start_time,
        spans=tuple(merged((one.spans or ()) + (other.spans or ()))) or None,
        covariates={name: value or other.covariates[name] for name, value in one.covariates.items()},
    )


def _notes(recordings: list[Recording]) -> list[str]:
    notes = []
    unknown = sum(recording.infant is None for recording in recordings)
    if 0 < unknown < len(recordings):
        notes.append(f"Recordings without an infant in the manifest each count as an infant of their own: {unknown}")
    if dates := sum(bool(recording.start_time and "T" not in recording.start_time) for recording in recordings):
        notes.append(f"Bare dates show as midnight, and are left out of the figures by hour of day: {dates}")
    return notes


def _unread_spans(rows: list[Row]) -> list[tuple[int, str]]:
    if not rows or _SPAN_COLUMNS[0] in rows[0].cells:
        return []
    problems = []
    for heading in rows[0].covariates:
        words = re.sub(r"[\W_]+", " ", heading[:100].casefold())
        if lines := [row.line for row in rows if _LIKE_A_SPAN.fullmatch(f"{words}={row.covariates[heading][:100]}")]:
            advice = f"give it in seconds as {' and '.join(_SPAN_COLUMNS)}, or rename the column if it is none"
            problems.append((lines[0], f"the column {heading!r} looks like an annotated span; {advice}"))
    return problems
