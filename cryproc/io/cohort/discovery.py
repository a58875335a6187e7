"""From the INPUT of a run to its cohort."""

import posixpath
from dataclasses import replace

from cryproc.errors import UsageError
from cryproc.io.cohort.listing import AUDIO_EXTENSIONS, LABEL_EXTENSIONS, Listing, extension_of
from cryproc.io.cohort.manifest import read_manifest
from cryproc.io.cohort.records import Cohort, Recording, named
from cryproc.io.location import Location
from cryproc.settings import Settings

_STORE_MARKER = "cryproc.json"
_MANIFESTS = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_EXAMPLES = 3


def discover(location: Location, *, settings: Settings, skip: Location | None = None) -> Cohort:
    """The recordings at `location`, leaving out the folder `skip`. Only a manifest is opened; all else is listed."""
    if location.s3 is None and location.is_s3:
        location = replace(location, s3=settings.input)
    entry = location.stat()
    if entry is None:
        return _folder(location, skip)
    extension = extension_of(location.name)
    if extension in _WORKBOOKS:
        raise UsageError(f"{location} is a workbook; save the sheet as CSV and give that file")
    if extension in _MANIFESTS:
        return read_manifest(location, location.s3 or settings.input)
    labels = Listing(location.parent, location.parent.walk(deep=False)).labels_beside(entry.name)
    return Cohort(named([Recording(location.parent.name or "site", entry.name, location, *entry[1:], labels)]))


def _folder(folder: Location, skip: Location | None) -> Cohort:
    entries = list(folder.walk(skip=skip, hidden=False))
    stores = tuple(e.name.removesuffix(_STORE_MARKER) for e in entries if posixpath.basename(e.name) == _STORE_MARKER)
    if "" in stores:
        raise UsageError(f"{folder} is a cryproc store; give the folder that holds the recordings")
    listing = Listing(folder, (entry for entry in entries if not entry.name.startswith(stores)))
    recordings = []
    for name, entry in listing.entries.items():
        if extension_of(name) in AUDIO_EXTENSIONS:
            site, _, inside = name.partition("/") if "/" in name else (folder.name or "site", "", name)
            recordings.append(Recording(site, inside, folder / name, *entry[1:], listing.labels_beside(name)))
    if not recordings:
        found = f"no audio among {_some(list(listing.entries))}" if listing.entries else "missing or empty"
        raise UsageError(f"{folder}: {found}; check the address, and that the drive is mounted")

    used = {source.location.url for recording in recordings for source in recording.labels}
    unused = [n for n in listing.entries if extension_of(n) not in AUDIO_EXTENSIONS and (folder / n).url not in used]
    notes = []
    if hidden := [e.name for e in entries if e.name.startswith(stores) and extension_of(e.name) in AUDIO_EXTENSIONS]:
        notes.append(f"Audio within a store, a review or exported clips was passed over: {_some(sorted(hidden))}")
    if orphans := [name for name in unused if extension_of(name) in LABEL_EXTENSIONS - {".txt"}]:
        notes.append(f"Label files without audio of the same name were passed over: {_some(orphans)}")
    if others := sorted(set(unused) - set(orphans)):
        notes.append(f"Files that are neither audio nor its labels were passed over: {_some(others)}")
    return Cohort(named(recordings), notes)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _EXAMPLES} more" if len(names) > _EXAMPLES else ""
    return ", ".join(names[:_EXAMPLES]) + more
