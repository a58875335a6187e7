"""The rows of a manifest, however a spreadsheet saved them."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from cryproc.errors import InputProblems
from cryproc.io.cohort.listing import AUDIO_EXTENSIONS, extension_of
from cryproc.io.location import Location
from cryproc.io.text import read_text

MOST_BYTES = 64 << 20
_HEADER_WITHIN_ROWS = 50
_SPAN = "annotated annotation annotatedspan span labelled labeled"
_SPELLINGS = {
    "path": "path filepath audiopath audiofile file filename audio wav recordingfilename",
    "site": "site siteid sitename",
    "infant": "infant infantid child childid baby babyid subject subjectid participant participantid patient patientid",
    "labels": "labels labelfile labelsfile labelpath labelspath",
    "start_time": "starttime startdatetime recordingstart recordedat",
    **{
        f"annotated_{edge}_s": " ".join(
            [f"{span}{word}{unit}" for span in _SPAN.split() for word in words for unit in ("s", "", "sec", "seconds")]
            + [f"{edge}s"]
        )
        for edge, words in (("start", ("start", "from", "onset", "begin")), ("end", ("end", "to", "offset", "stop")))
    },
}
"""The headings that each column goes by, the best first. Other headings are covariates."""


class Row(NamedTuple):
    """`cells` has every known column that the manifest has, under its standard name."""

    line: int
    cells: dict[str, str]
    covariates: dict[str, str]


def read_rows(location: Location) -> tuple[list[Row], list[tuple[int, str]]]:
    """The rows that are not empty, and the line and text of each problem."""
    text = read_text(location, most_bytes=MOST_BYTES)
    delimiter, skipped = _find_header(text, location)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows, problems = [], []
    try:
        header = [cell.strip() for cell in next(islice(reader, skipped, None))]
        keys = [_key(heading) for heading in header]
        if twice := [header[keys.index(key)] for key, count in Counter(keys).items() if key and count > 1]:
            raise InputProblems([f"{location}, line {reader.line_num}: more than one column is named {twice[0]!r}"])
        columns = {
            name: keys.index(found[0])
            for name, spellings in _SPELLINGS.items()
            if (found := [spelling for spelling in spellings.split() if spelling in keys])
        }
        others = {heading: index for index, heading in enumerate(header) if heading and index not in columns.values()}
        line = reader.line_num + 1
        for raw in reader:
            cells = [cell.strip("\x1a\u200b\ufeff").strip() for cell in raw] + [""] * (len(header) - len(raw))
            if any(cells[len(header) :]):
                problems.append((line, f"more cells than headings; put quotes around a value that holds {delimiter!r}"))
            elif any(_holds_rows(cell) for cell in cells if "\n" in cell):
                problems.append((line, "a quotation mark is not closed, so the rows below became part of this one"))
            elif any(cells) and cells[: len(header)] != header and not _comment(cells):
                known = {name: cells[index] for name, index in columns.items()}
                rows.append(Row(line, known, {heading: cells[index] for heading, index in others.items()}))
            line = reader.line_num + 1
    except csv.Error as error:
        problems.append((reader.line_num, f"not readable as CSV ({error}); is a quotation mark not closed?"))
    return rows, problems


def _key(heading: str) -> str:
    return re.sub(r"[\s_\-.()\[\]#*:\u200b\ufeff]+", "", heading.casefold())


def _holds_rows(cell: str) -> bool:
    """A cell of several lines is a remark, unless its further lines have cells that name audio files."""
    return any(
        extension_of(part.strip()) in AUDIO_EXTENSIONS for part in re.split(r"[\n,;\t|]", cell.partition("\n")[2])
    )


def _comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:]) and not re.search(r"\.\w{2,4}$", cells[0])


def _find_header(text: str, location: Location) -> tuple[str, int]:
    """The delimiter, and the number of rows above the header: the first row that knows most headings."""
    paths = set(_SPELLINGS["path"].split())
    known = set(" ".join(_SPELLINGS.values()).split())
    candidates = []
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text[: csv.field_size_limit()]), delimiter=delimiter, skipinitialspace=True)
        for number, cells in enumerate(islice(reader, _HEADER_WITHIN_ROWS)):
            keys = {_key(cell) for cell in cells}
            if keys & paths:
                candidates.append(((len(keys & known), "path" in keys, -number, len(cells)), delimiter, number))
    if not candidates:
        raise InputProblems([f"{location}: a manifest needs a row of headings with a column named 'path'"])
    return max(candidates, key=lambda candidate: candidate[0])[1:]
