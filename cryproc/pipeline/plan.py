"""From the arguments to the method, model and front end of each task."""

from dataclasses import dataclass

from cryproc.errors import UsageError
from cryproc.features.base import FeatureSet
from cryproc.io.location import Location
from cryproc.models.base import Model
from cryproc.models.registry import model_class
from cryproc.pipeline.request import check_choice
from cryproc.settings import Settings
from cryproc.settings.section import Section
from cryproc.store.models import SavedModel
from cryproc.tasks import TASKS


@dataclass(frozen=True)
class Plan:
    """One task of a run. `given` is the user's model; `bundled` the shipped one, if it fits the feature settings."""

    task: str
    method: str
    model_type: type[Model]
    section: Section
    features: FeatureSet
    given: SavedModel | None
    bundled: SavedModel | None
    mismatch: str | None
    """Why the shipped model does not fit."""


def make_plans(tasks: tuple[str, ...], method: str | None, model: str | None, settings: Settings) -> list[Plan]:
    """A given model decides the task and method; otherwise they default to `cry` and each task's first method."""
    if model is None:
        check_choice(tasks or ("cry",), method)
        return [_plan(task, method or TASKS[task].methods[0], None, settings) for task in tasks or ("cry",)]
    given = SavedModel.read(Location.parse(model, settings.store))
    if tasks not in ((), (given.task,)) or method not in (None, given.method):
        raise UsageError(f"{model} is a model for --task {given.task} --method {given.method}")
    given.check(settings)
    given.load()
    return [_plan(given.task, given.method, given, settings)]


def _plan(task: str, method: str, given: SavedModel | None, settings: Settings) -> Plan:
    model_type = model_class(task, method)
    bundled = None if given else SavedModel.bundled(task, method)
    mismatch = bundled.mismatch(settings) if bundled else None
    if bundled and model_type.needs_bundled:
        bundled.check(settings)
    section, features = getattr(settings, model_type.section), model_type.feature_set(settings)
    return Plan(task, method, model_type, section, features, given, None if mismatch else bundled, mismatch)


def needs_labels(plan: Plan) -> str:
    """What to tell a user who has no labels for a method that needs them."""
    names = " and ".join(TASKS[plan.task].labels) or "one name for each sound, with about five examples of each"
    why = f"was made with other feature settings ({plan.mismatch}), so it " if plan.mismatch else ""
    other = " Without labels, use --method lstm." if "lstm" in TASKS[plan.task].methods and not why else ""
    return (
        f"The {plan.method} model for {plan.task} {why}needs labels, and no readable recording has any. Put a label "
        f"file with the audio's name beside some recordings (a.lab beside a.wav; lines of start, end and label, in "
        f"seconds; labels: {names}), or give a trained model with --model.{other}"
    )
