"""Keep the store's list of recordings true to the input.

A recording that leaves the input keeps its results, unless it has only moved. One whose file changes loses them.
"""

import posixpath
from collections.abc import Mapping
from dataclasses import replace

from cryproc.errors import InputProblems, UsageError
from cryproc.io.cohort import Cohort, Recording
from cryproc.io.cohort.records import version
from cryproc.io.failures import storage_errors
from cryproc.io.location import Location
from cryproc.store.layout import Name
from cryproc.store.ledger import FAILURES, REMOVED, REMOVED_INFANTS, SOURCES, Ledger, Receipt, section
from cryproc.store.outputs import current_measures, erase, forget, outputs, withdraw

_BYTES_COMPARED = 1 << 20


def printable(text: str) -> str:
    """Text that can be stored, even from a file name that is not valid Unicode."""
    return text.encode(errors="backslashreplace").decode()


def decoded(ledger: Ledger) -> dict[Name, Receipt]:
    """The receipt of each recording's features, from any one feature set."""
    found: dict[Name, Receipt] = {}
    for scope in sorted(ledger.scopes("features"), key=lambda scope: scope == "cry"):
        found |= {name: receipt for name, receipt in ledger.all(section("features", scope)).items() if receipt["key"]}
    return found


def is_removed(ledger: Ledger, name: Name, infant: str | None) -> bool:
    return bool(ledger.get(REMOVED, name) or (infant and ledger.get(REMOVED_INFANTS, Name(name.site, infant))))


def admit(ledger: Ledger, cohort: Cohort) -> dict[Name, Recording]:
    """The recordings to work on: not those that were removed, nor missing files whose results are in the store."""
    if all(recording.size < 0 for recording in cohort.recordings):
        raise UsageError(f"none of the audio files exists, for one {cohort.recordings[0].audio}; is the drive mounted?")
    stored, barred = decoded(ledger), {receipt["path"] for receipt in ledger.all(REMOVED).values()}
    admitted = {}
    for recording in cohort.recordings:
        name = Name(printable(recording.site), printable(recording.name))
        removed = is_removed(ledger, name, recording.infant) or recording.audio.url in barred
        if not removed and (recording.size >= 0 or name not in stored):
            admitted[name] = recording
    taken = [
        f"{recording.audio} would replace the results of {source['path']}, as both are named {name}. "
        "Rename one of them, or choose another --out"
        for name, recording in admitted.items()
        if name in stored and (source := ledger.get(SOURCES, name)) and _is_another(recording, source)
    ]
    if taken:
        raise InputProblems(taken)
    return admitted


def _is_another(recording: Recording, source: Receipt) -> bool:
    """Whether a file is a namesake from another folder, rather than the stored one, changed or moved."""
    earlier = replace(recording.audio, url=source["path"])
    if earlier.parent == recording.audio.parent or source["version"] == version(recording):
        return False
    if not source["version"].startswith(f"{recording.size}:"):
        return True
    return _opening(earlier) not in (None, _opening(recording.audio))


def _opening(audio: Location) -> bytes | None:
    try:
        with audio.open() as file:
            return file.read(_BYTES_COMPARED)
    except storage_errors(audio):
        return None


def register(ledger: Ledger, recordings: Mapping[Name, Recording]) -> None:
    """Record the input, withdraw the features of changed files, and give failed recordings another try."""
    paths, gone = {recording.audio.url for recording in recordings.values()}, []
    worked_on = {output.name for output in outputs(ledger) if ledger.done(output.section, output.name)}
    for name, source in ledger.all(SOURCES).items():
        if name not in recordings:
            if name not in worked_on or source["path"] in paths or is_removed(ledger, name, source["infant"]):
                gone.append(name)
            else:
                ledger.put(SOURCES, name, source | {"in_input": False})
    forget(ledger, gone)
    for name, recording in recordings.items():
        facts = {key: getattr(recording, key) for key in ("infant", "start_time", "spans", "covariates")}
        ledger.put(
            SOURCES, name, {"path": recording.audio.url, "version": version(recording), "in_input": True} | facts
        )
        ledger.put(FAILURES, name, None)
    withdraw(
        ledger,
        [
            output
            for output in outputs(ledger, ["features"])
            if (receipt := ledger.done(output.section, output.name))
            and output.name in recordings
            and receipt["version"] != version(recordings[output.name])
        ],
    )


def settle(ledger: Ledger) -> list[Name]:
    """Once features are current, erase what no longer follows from the audio.

    Returns the recordings that proved to be copies of removed ones, which are removed in turn.
    """
    sources, stored = ledger.all(SOURCES), decoded(ledger)
    stale = [output for output in outputs(ledger, ["features"]) if not ledger.done(output.section, output.name)]
    for output in outputs(ledger, ["annotations"]):
        receipt, current = ledger.done(output.section, output.name), sources[output.name]["version"]
        if receipt and receipt["version"] != current:
            features = ledger.done(section("features", receipt["feature_set"]), output.name)
            if features and features["content"] == receipt["content"]:
                ledger.put(output.section, output.name, receipt | {"version": current})
            else:
                stale.append(output)
    erase(ledger, stale)

    def marks(name: Name) -> set[tuple[str, str]]:
        return {(stored[name]["content"], mark) for mark in (sources[name]["version"], posixpath.basename(name[1]))}

    here = {mark for name in stored if sources[name]["in_input"] for mark in marks(name)}
    moved = [name for name in stored if not sources[name]["in_input"] and marks(name) & here]
    barred = {receipt["content"] for receipt in ledger.all(REMOVED).values()}
    copies = [name for name in stored if stored[name]["content"] in barred]
    for name in copies:
        ledger.put(REMOVED, name, {"path": sources[name]["path"], "content": stored[name]["content"]})
    forget(ledger, [*moved, *copies])
    return copies


def sweep(ledger: Ledger) -> None:
    """Erase annotations that were withdrawn and not redone, and measures of any but the current annotation."""
    stale = [output for output in outputs(ledger, ["annotations"]) if not ledger.done(output.section, output.name)]
    stale += [each for each in outputs(ledger, ["measures"]) if not current_measures(ledger, each.scope, each.name)]
    erase(ledger, stale)
