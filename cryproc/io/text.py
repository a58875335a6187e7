"""Bytes to text, for every file that people save from an editor or a spreadsheet."""

from cryproc.errors import InputProblems
from cryproc.io.location import Location

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


class NotText(InputProblems):
    """The file is binary, or in an encoding that is not read."""


def decode_text(data: bytes) -> str:
    """The text of a file in Unicode or Windows Western encoding, without its byte order mark.

    Raises UnicodeError for bytes that are neither.

    >>> decode_text("Säugling".encode("utf-16"))
    'Säugling'
    """
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False).best()
    if match is None:
        raise UnicodeError("not a text file; save it as UTF-8")
    return str(match)


def read_text(location: Location, *, most_bytes: int) -> str:
    """A user's text file, with every line ending as a newline."""
    with location.open() as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise InputProblems([f"{location}: larger than the limit of {most_bytes >> 20} MiB for this kind of file"])
    try:
        return decode_text(data).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError as error:
        raise NotText([f"{location}: {error}"]) from None
