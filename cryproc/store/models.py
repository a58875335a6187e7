"""The model format: `weights.safetensors` for the arrays and `model.json` for the rest. Nothing is unpickled."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from cryproc.errors import DamagedError, TrainingError, UsageError
from cryproc.io.location import Location
from cryproc.models.base import Model
from cryproc.models.registry import model_class
from cryproc.settings import Settings
from cryproc.store import layout
from cryproc.store.files import Files
from cryproc.tasks import BACKGROUND, TASKS

FORMAT = 1
MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
_BUNDLED = Path(__file__).parents[1] / "bundled"


@dataclass(frozen=True)
class SavedModel:
    """A model as it lies in a folder. It can be named and copied without loading its method's libraries."""

    manifest: dict[str, Any]
    weights: bytes

    @classmethod
    def of(cls, model: Model, method: str, settings: Settings, trained_on: Iterable[str] = ()) -> "SavedModel":
        """`trained_on` holds digests of the labelled recordings and infants, which must not be scored against it."""
        arrays, details = model.export()
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise TrainingError("training gave a model that is not finite; add more, and more varied, labelled audio")
        features = model.feature_set(settings)
        manifest = {
            "format": FORMAT,
            "method": method,
            "task": model.task,
            "classes": model.classes,
            "features": {"name": features.name, "settings": features.settings},
            "details": details,
            "trained_on": sorted(trained_on),
        }
        weights = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
        return cls(json.loads(json.dumps(manifest)), weights)

    @classmethod
    def read(cls, folder: Location) -> "SavedModel":
        """The model in a folder that the user named."""
        manifest, weights = Files(folder).read_many([MANIFEST, WEIGHTS])
        if manifest is None or weights is None:
            raise UsageError(
                f"{folder} is not a model: a model is a folder with {MANIFEST} and {WEIGHTS}, "
                "such as STORE/models/cry/SITE"
            )
        try:
            saved = cls(json.loads(manifest), weights)
            if saved.manifest["format"] != FORMAT:
                raise UsageError(f"{folder} has model format {saved.manifest['format']}; this release reads {FORMAT}")
            arrays = safetensors.numpy.load(weights)
            if saved.method not in TASKS[saved.task].methods or not all(np.isfinite(a).all() for a in arrays.values()):
                raise ValueError("an unknown method, or values that are not finite")
            if saved.manifest.get("weights_sha256", saved._checksum) != saved._checksum:
                raise ValueError(f"{WEIGHTS} does not belong to {MANIFEST}")
        except (ValueError, KeyError, TypeError, SafetensorError) as error:
            raise UsageError(f"the model in {folder} is damaged: {error}") from error
        return saved

    @classmethod
    def bundled(cls, task: str, method: str) -> "SavedModel | None":
        """The model that ships with a method, if there is one."""
        folder = model_class(task, method).bundled
        if folder is None:
            return None
        saved = cls.read(Location.parse(_BUNDLED / folder))
        return cls(saved.manifest | {"task": task, "classes": [BACKGROUND, *TASKS[task].labels]}, saved.weights)

    @property
    def task(self) -> str:
        return self.manifest["task"]

    @property
    def method(self) -> str:
        return self.manifest["method"]

    @property
    def trained_on(self) -> frozenset[str]:
        return frozenset(self.manifest.get("trained_on", ()))

    @property
    def id(self) -> str:
        """A name made from the content."""
        return f"{self.method}-{layout.digest(self.manifest | {'weights_sha256': self._checksum})[:12]}"

    @property
    def _checksum(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()

    def files(self) -> dict[str, bytes]:
        manifest = json.dumps(self.manifest | {"weights_sha256": self._checksum}, indent=1, sort_keys=True)
        return {WEIGHTS: self.weights, MANIFEST: f"{manifest}\n".encode()}

    def write(self, files: Files, folder: str) -> None:
        for name, data in self.files().items():
            files.write(f"{folder}/{name}", data)

    def keep(self, files: Files) -> str:
        """Add the model to a store's history, where workers find it by the returned id."""
        self.write(files, layout.kept_model(self.id))
        return self.id

    def mismatch(self, settings: Settings) -> str | None:
        """How the feature settings differ from those of training, if they do."""
        trained = self.manifest["features"]["settings"]
        wanted = json.loads(json.dumps(model_class(self.task, self.method).feature_set(settings).settings))
        keys = [key for key in sorted(trained | wanted) if trained.get(key) != wanted.get(key)]
        return ", ".join(f"{key} is {wanted.get(key)}, not {trained.get(key)}" for key in keys) or None

    def check(self, settings: Settings) -> None:
        if mismatch := self.mismatch(settings):
            raise UsageError(f"the {self.method} model was made with other feature settings: {mismatch}")

    def load(self) -> Model:
        try:
            return model_class(self.task, self.method).restore(
                safetensors.numpy.load(self.weights),
                self.manifest["details"],
                task=self.task,
                classes=tuple(self.manifest["classes"]),
            )
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise UsageError(f"the {self.method} model is damaged: {error!r}") from error


def read_kept(files: Files, model_id: str) -> SavedModel:
    folder = layout.kept_model(model_id)
    try:
        return SavedModel.read(files.root / folder)
    except UsageError:
        raise DamagedError(folder) from None


@lru_cache(maxsize=16)
def load_kept(files: Files, model_id: str) -> Model:
    """A model from a store's history. An id names one content for ever, so a process loads it once."""
    return read_kept(files, model_id).load()


def model_files(model: Model, method: str, settings: Settings) -> dict[str, bytes]:
    """The files of a model's folder, by name."""
    return SavedModel.of(model, method, settings).files()


def load_bundled(task: str, method: str, settings: Settings) -> Model:
    saved = SavedModel.bundled(task, method)
    if saved is None:
        raise UsageError(f"no {method} model for {task} ships with cryproc: train one on labels, and pass it as model")
    saved.check(settings)
    return saved.load()
