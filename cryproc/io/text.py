"""Bytes to text, for every file that people save from an editor or a spreadsheet."""

from cryproc.errors import InputProblems
from cryproc.io.location import Location


def decode_text(data: bytes) -> str:
    """The text of a file in Unicode or Windows Western encoding, without its byte order mark.

    The order is fixed: what a mark says, then UTF-8, then Western. Statistical guessing misreads short files.

    >>> decode_text("Säugling".encode("utf-16"))
    'Säugling'
    """
    if not data:  # UnicodeDammit would log that it could not be decoded.
        return ""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def read_text(location: Location, *, most_bytes: int) -> str:
    """A user's text file, with every line ending as a newline."""
    try:
        with location.open() as file:
            data = file.read(most_bytes + 1)
    except FileNotFoundError:
        raise InputProblems([f"{location}: no such file, or a link that leads nowhere"]) from None
    if len(data) > most_bytes:
        raise InputProblems([f"{location}: larger than the limit of {most_bytes >> 20} MiB for this kind of file"])
    text = decode_text(data)
    if 4 * text.count("\0") > len(text):
        raise InputProblems([f"{location}: not text, or UTF-16 without a byte order mark; save it as UTF-8"])
    return text.replace("\r\n", "\n").replace("\r", "\n")
