"""Bytes to text, for every file that people save from an editor or a spreadsheet."""

from cryproc.errors import InputProblems
from cryproc.io.location import Location


def read_text(location: Location, *, most_bytes: int) -> str:
    """A user's text file, with every line ending as a newline.

    The encoding is what a byte order mark says, else UTF-8, else Windows Western. Guessing misreads short files.
    """
    try:
        with location.open() as file:
            data = file.read(most_bytes + 1)
    except FileNotFoundError:
        raise InputProblems([f"{location}: no such file, or a link that leads nowhere"]) from None
    if len(data) > most_bytes:
        raise InputProblems([f"{location}: larger than the limit of {most_bytes >> 20} MiB for this kind of file"])
    if not data:  # UnicodeDammit would log that it could not be decoded.
        return ""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")
