"""Take recordings out of a store for good, as when consent is withdrawn."""

import json
import posixpath
from collections.abc import Sequence

from cryproc.errors import DamagedError, UsageError
from cryproc.io.location import Location
from cryproc.pipeline.publish import publish
from cryproc.pipeline.repair import find_damage, withdraw_damaged
from cryproc.pipeline.sources import decoded
from cryproc.pipeline.summary import listed
from cryproc.settings import Settings
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.store.layout import Name
from cryproc.store.ledger import RECIPES, REMOVED, REMOVED_INFANTS, SOURCES, Ledger, section, writing
from cryproc.store.outputs import forget


def remove(
    store: str, *, recordings: Sequence[str], infants: Sequence[str], site: str | None, settings: Settings
) -> list[str]:
    """Erase all that derives from the recordings, bar them from later runs, and say what was done.

    A recording is named `site/recording`, or by itself if that is unique. The audio is not touched.
    """
    files = Files(Location.parse(store, settings.store))
    layout.require(files)
    if not (recordings or infants):
        raise UsageError("say what to remove, with --recording or --infant")
    with writing(files) as ledger:
        sources, stored = ledger.all(SOURCES), decoded(ledger)
        known = [name for name in (*sources, *ledger.all(REMOVED)) if site in (None, name.site)]
        names = {_one("recording", text, [n for n in known if text in (str(n), n.recording)]) for text in recordings}
        owners = {name: Name(name.site, source["infant"] or str(name)) for name, source in sources.items()}
        people = [owner for owner in (*owners.values(), *ledger.all(REMOVED_INFANTS)) if site in (None, owner.site)]
        barred = {_one("infant", text, [owner for owner in people if owner[1] == text]) for text in infants}
        names |= {name for name, owner in owners.items() if owner in barred}
        contents = {n: receipt["content"] for n, receipt in stored.items() if receipt["facts"]["level_db"] is not None}
        unwanted = {contents[name] for name in names if name in contents}
        names |= {name for name, content in contents.items() if content in unwanted}

        for infant in barred:
            ledger.put(REMOVED_INFANTS, infant, {"key": "removed"})
        for name in names & set(sources):
            ledger.put(REMOVED, name, {"path": sources[name]["path"], "content": contents.get(name)})
        models = _disown_models(ledger, names)
        ledger.flush()
        files.delete_folder(layout.EXPERIMENT_CACHE)
        forget(ledger, sorted(names))
        _scrub_runs(files, names)
        notes = _republish(ledger)
    lines = [f"Removed {len(names)} recordings and all that was derived from them:", *listed(sorted(map(str, names)))]
    lines += ["Later runs leave them out. The audio and label files themselves were not touched.", *notes]
    if not models:
        return [*lines, "No model in this store was trained on them."]
    advice = "The next run replaces those in use and annotates their sites afresh; delete the folders if you must."
    return [*lines, "These models were trained on them:", *(f"  {model}" for model in models), advice]


def _republish(ledger: Ledger) -> list[str]:
    """The old tables and report must go even if other recordings' outputs are damaged. Returns what to say of that."""
    try:
        publish(ledger)
    except DamagedError as damage:
        withdraw_damaged(ledger, [*damage.args, *find_damage(ledger)])
        publish(ledger)
        return ["Outputs of other recordings are damaged. The tables lack them until the next run has redone them."]
    return []


def _one(kind: str, text: str, matches: list[Name]) -> Name:
    sites = sorted({name.site for name in matches})
    if not sites:
        raise UsageError(f"the store has no {kind} {text!r}; nothing was removed")
    if len(sites) > 1:
        raise UsageError(f"the {kind} {text!r} is at {' and '.join(sites)}; say which with --site")
    return matches[0]


def _disown_models(ledger: Ledger, names: set[Name]) -> list[str]:
    """Make runs train again in place of the models that learnt from these recordings; return their folders."""
    trained = set()
    for recipe, receipt in ledger.all(RECIPES).items():
        if names.intersection(Name(*name) for name in receipt.get("recordings", ())):
            trained.add(receipt["key"])
            ledger.put(RECIPES, recipe, None)
    in_use = []
    for task in ledger.scopes("models"):
        for site, receipt in ledger.all(section("models", task)).items():
            if receipt["key"] in trained:
                in_use.append(f"{layout.site_model(task, site.site)} (in use: {receipt['key']})")
    for task in ledger.scopes("metrics"):
        for site, receipt in ledger.all(section("metrics", task)).items():
            if names.intersection(Name(site.site, counts[1]) for counts in receipt["counts"]):
                ledger.put(section("metrics", task), site, None)
    return [*in_use, *(layout.kept_model(model_id) for model_id in sorted(trained))]


def _scrub_runs(files: Files, names: set[Name]) -> None:
    """Drop the failures of these recordings from the runs' records, and any note that may name one."""
    paths = [path for path in files.names(layout.RUNS) if path.endswith(".json")]
    stems = {posixpath.basename(name.recording) for name in names}
    for path, data in zip(paths, files.read_many(paths), strict=True):
        record = json.loads(data or b"{}")
        kept = {
            "failures": [f for f in record.get("failures", ()) if Name(f["site"], f["recording"]) not in names],
            "notes": [note for note in record.get("notes", ()) if not any(stem in note for stem in stems)],
        }
        if any(len(items) < len(record.get(key, ())) for key, items in kept.items()):
            files.write(path, json.dumps(record | kept, indent=1).encode())
