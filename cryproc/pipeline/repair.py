"""Find damage in a store, and mark it so that a run redoes exactly that."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from cryproc.errors import DamagedError, UsageError
from cryproc.pipeline.publish import PUBLISHED
from cryproc.store import layout
from cryproc.store.ledger import COHORT, RECIPES, Ledger, section
from cryproc.store.models import SavedModel
from cryproc.store.outputs import is_intact, outputs, withdraw
from cryproc.store.schema import TABLES

_READERS = 8


def find_damage(ledger: Ledger) -> list[str]:
    """Read every stored output; return the paths of those with a missing file or a failed checksum."""
    from cryproc.store import mirrors

    done = [output for output in outputs(ledger) if ledger.done(output.section, output.name)]
    with ThreadPoolExecutor(_READERS) as pool:
        intact = list(pool.map(lambda output: is_intact(ledger, output), done))
    damaged = [output.group for output, whole in zip(done, intact, strict=True) if not whole]
    damaged += [folder for folder, model_id in _models(ledger).items() if not _holds(ledger, folder, model_id)]
    if ledger.get(COHORT, PUBLISHED):
        damaged += [mirrors.group_path(name) for name in TABLES if not mirrors.is_intact(ledger.files, name)]
    return damaged


def withdraw_damaged(ledger: Ledger, paths: Iterable[str]) -> None:
    """Withdraw the receipts of the outputs at these paths, as a `DamagedError` or `find_damage` names them."""
    damaged = set(paths)
    for folder in damaged.intersection(_models(ledger)):
        ledger.files.delete_folder(folder)
    ledger.put(COHORT, PUBLISHED, None)
    withdraw(ledger, [output for output in outputs(ledger) if damaged.intersection([output.group, *output.files])])


def _models(ledger: Ledger) -> dict[str, str]:
    """The id of the model that each folder should hold."""
    folders = {layout.kept_model(r["key"]): r["key"] for r in ledger.all(RECIPES).values() if "refusal" not in r}
    for task in ledger.scopes("models"):
        for name, receipt in ledger.all(section("models", task)).items():
            folders[layout.kept_model(receipt["key"])] = receipt["key"]
            if receipt["origin"] != "given":
                folders[layout.site_model(task, name.site)] = receipt["key"]
    return folders


def _holds(ledger: Ledger, folder: str, model_id: str) -> bool:
    try:
        return SavedModel.read(ledger.files.root / folder).id == model_id
    except (UsageError, DamagedError):
        return False
