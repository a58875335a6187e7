"""Which label files, audio and stored results belong to the same recording, for `evaluate`."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cryproc.errors import UsageError
from cryproc.io.cohort import LabelSource, Recording
from cryproc.io.cohort.listing import AUDIO_EXTENSIONS, LABEL_EXTENSIONS, extension_of
from cryproc.io.cohort.records import caseless
from cryproc.io.failures import storage_errors
from cryproc.io.location import Entry, Location
from cryproc.pipeline.run import find_cohort
from cryproc.pipeline.sources import decoded, printable
from cryproc.settings import Settings
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name, digest
from cryproc.store.ledger import SOURCES, Ledger, section
from cryproc.store.models import read_kept

_IN_STORE = re.compile(rf"(?=/{layout.ANNOTATIONS}(?:/([^/]+)|$))")


class Item(NamedTuple):
    """What one argument holds of a recording. `keys` are the paths that it answers to, the most literal first.

    `recording.size` is -1 where there is no audio. `trained_on` says that a store's model learnt from its infant.
    """

    keys: tuple[str, ...]
    recording: Recording
    duration_s: float | None = None
    trained_on: bool = False

    @property
    def name(self) -> Name:
        return Name(printable(self.recording.site), printable(self.recording.name))


class Side:
    """The recordings of one argument."""

    def __init__(self, items: Iterable[Item], *, single: bool = False) -> None:
        self.items = sorted(items, key=lambda item: item.name)
        self.single = single
        """Whether the argument is one file."""
        self._sites = {item.recording.site for item in self.items}
        self._by_key = {caseless(key): item for item in self.items for key in item.keys[1:]}
        self._by_key |= {caseless(item.keys[0]): item for item in self.items}

    def find(self, item: Item, of: "Side") -> Item | None:
        """The counterpart of an item of another side. Where there is only one site, the other need not name it."""
        if self.single and of.single:
            return self.items[0]
        keys = [*item.keys, *(f"{site}/{item.keys[0]}" for site in self._sites if len(self._sites) == 1)]
        return next((self._by_key[key] for key in map(caseless, keys) if key in self._by_key), None)


@dataclass(frozen=True)
class Stored:
    """An address that is a store, or lies among its annotations. `task` is the task that the address names."""

    ledger: Ledger
    address: Location
    task: str | None

    @classmethod
    def at(cls, address: Location) -> "Stored | None":
        roots = [(address.url[: found.start()], found[1]) for found in _IN_STORE.finditer(address.url)]
        for url, task in ((address.url, None), *roots):
            if layout.exists(files := Files(replace(address, url=url))):
                return cls(Ledger(files), address, task)
        return None

    def side(self, task: str) -> Side:
        if self.task not in (None, task):
            raise UsageError(f"{self.address} holds the annotations of --task {self.task}, not {task}")
        ledger, items, features = self.ledger, [], decoded(self.ledger)
        receipts = {name: r for name, r in ledger.all(section("annotations", task)).items() if r["key"]}
        seen = {model: read_kept(ledger.files, model).trained_on for model in {r["model"] for r in receipts.values()}}
        for name, receipt in receipts.items():
            file, source = ledger.files.root / layout.annotation(task, name), ledger.get(SOURCES, name) or {}
            if f"{file.url}/".startswith(f"{self.address.url}/"):
                labels, infant = (LabelSource(file, -1, ""),), source["infant"]
                marks = receipt["content"], digest(name.site, infant or str(name))
                recording = Recording(*name, file, -1, "", labels, infant, spans=source["spans"])
                duration_s = features[name]["duration_s"] if name in features else None
                inside = file.url.removeprefix(f"{self.address.url}/").removesuffix(".lab")
                items.append(Item((str(name), inside), recording, duration_s, bool(seen[receipt["model"]] & {*marks})))
        if not items:
            raise UsageError(f"{self.address} holds no annotations for --task {task}")
        return Side(items, single=self.address.url == items[0].recording.audio.url)


def label_side(address: Location) -> Side:
    """The label files under a folder, or the one file, each with the audio that lies beside it."""
    try:
        file = address.stat()
        folder = address.parent if file else address
        entries = sorted(folder.walk(deep=not file, hidden=False))
    except storage_errors(address) as error:
        raise UsageError(f"cannot read {address}: {error}") from error
    stores = tuple(e.name.removesuffix(layout.MARKER) for e in entries if e.name.endswith(f"/{layout.MARKER}"))
    entries = [entry for entry in entries if not entry.name.startswith(stores)]
    sounds = [entry for entry in entries if extension_of(entry.name) in AUDIO_EXTENSIONS]
    audio = {caseless(key): entry for entry in sounds for key in (_stem(entry.name), entry.name)}
    labels = [file] if file else [entry for entry in entries if extension_of(entry.name) in LABEL_EXTENSIONS]
    if not labels:
        raise UsageError(f"{address}: no label file ({', '.join(sorted(LABEL_EXTENSIONS))}); check the address")
    items = []
    for key, group in _by_recording(labels).items():
        site, _, inside = key.partition("/") if "/" in key else (folder.name or "site", "", key)
        sound = audio.get(caseless(key)) or Entry(f"{key}{extension_of(group[0].name)}", -1, "")
        sources = tuple(LabelSource(folder / entry.name, *entry[1:]) for entry in group)
        recording = Recording(site, inside, folder / sound.name, *sound[1:], sources)
        items.append(Item((key, f"{folder.name}/{key}"), recording))
    return Side(items, single=file is not None)


def cohort_side(input: str, settings: Settings) -> Side:
    """The recordings of anything that `cryproc run` takes as its input."""
    source, items = Location.parse(input), []
    for recording in find_cohort(input, settings).recordings:
        inside = recording.audio.url.removeprefix(f"{source.url}/")
        items.append(Item((f"{recording.site}/{recording.name}", _stem(inside)), recording))
    return Side(items, single=source.url == items[0].recording.audio.url)


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def _by_recording(labels: Sequence[Entry]) -> dict[str, list[Entry]]:
    """`a.lab`, `A.txt` and `a.wav.lab` are of the recording `a`, unless there is an `a.flac.lab` too."""
    stems = [_stem(entry.name) for entry in labels]
    doubled = {stem: _stem(stem) for stem in stems if extension_of(stem) in AUDIO_EXTENSIONS}
    uses = Counter(doubled.values())
    spelling: dict[str, str] = {}
    groups = defaultdict(list)
    for entry, stem in zip(labels, stems, strict=True):
        key = doubled[stem] if uses[doubled.get(stem, "")] == 1 else stem
        groups[spelling.setdefault(caseless(key), key)].append(entry)
    return groups
