"""The files of a folder: which are audio, and which label files belong to them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable

from cryproc.io.cohort.records import LabelSource, caseless
from cryproc.io.labels.formats import FORMATS
from cryproc.io.location import Entry, Location

AUDIO_EXTENSIONS = frozenset(
    f".{extension}"
    for group in (
        "wav wave bwf rf64 w64 aif aiff aifc au snd caf sph flac wv ape",
        "mp3 mp2 aac m4a m4b ogg oga opus amr awb 3gp 3gpp 3g2 3ga wma ac3 mka weba",
        "mp4 m4v mov mkv webm avi wmv asf mpg mpeg mts m2ts flv",
    )
    for extension in group.split()
)
LABEL_EXTENSIONS = frozenset(extension.lower() for extension in FORMATS.values())


def extension_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


class Listing:
    """Files by their names relative to `folder`."""

    def __init__(self, folder: Location, entries: Iterable[Entry]) -> None:
        self.folder = folder
        self.entries = {entry.name: entry for entry in sorted(entries)}
        self._caseless: dict[str, list[Entry]] = defaultdict(list)
        self._labels: dict[str, list[Entry]] = defaultdict(list)
        self._audio_stems: set[str] = set()
        for name, entry in self.entries.items():
            self._caseless[caseless(name)].append(entry)
            stem = posixpath.splitext(name)[0]
            if extension_of(name) in LABEL_EXTENSIONS:
                self._labels[caseless(stem)].append(entry)
            elif extension_of(name) in AUDIO_EXTENSIONS:
                self._audio_stems.add(stem)

    def find(self, name: str) -> Entry | None:
        """The file of this name, or else the only one that differs from it in case alone."""
        alike = self._caseless.get(caseless(name), [])
        return self.entries.get(name) or (alike[0] if len(alike) == 1 else None)

    def source(self, entry: Entry) -> LabelSource:
        return LabelSource(self.folder / entry.name, entry.size, entry.stamp)

    def labels_beside(self, audio_name: str) -> tuple[LabelSource, ...]:
        """`a.lab` or `a.wav.lab` for `a.wav`. Another case will do, unless it is that of another recording."""
        stem = posixpath.splitext(audio_name)[0]
        return tuple(
            self.source(entry)
            for key in dict.fromkeys((stem, audio_name))
            for entry in self._labels.get(caseless(key), [])
            if (own := posixpath.splitext(entry.name)[0]) == stem or own not in self._audio_stems
        )
