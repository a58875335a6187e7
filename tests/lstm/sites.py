"""Small synthetic sites, and scores on them."""

import numpy as np

from cryproc.features.cry import CryFeatures
from cryproc.metrics.frames import confusion, figures
from cryproc.models.base import Example
from cryproc.settings import Settings
from cryproc.store.models import load_bundled
from cryproc.synth.scene import scene
from cryproc.timeline import to_classes

SETTINGS = Settings()
FEATURES = CryFeatures()
HOP_S = FEATURES.hop_s


def bundled(task="cry"):
    return load_bundled(task, "lstm", SETTINGS)


def recording(seed, duration_s=30, **options):
    made = scene(np.random.default_rng(seed), duration_s=duration_s, **options)
    return FEATURES.frames(made.samples), made.intervals


def example(frames, intervals, classes):
    return Example(frames, to_classes(intervals, classes, hop_s=HOP_S, stop=len(frames)), "infant")


def found(model, frames, settings=SETTINGS):
    return model.decode(model.score(frames, settings), HOP_S, settings)


def f1(model, recordings, label=1):
    counts = sum(confusion(truth, found(model, f), model.classes, [(0, len(f) * HOP_S)]) for f, truth in recordings)
    return figures(counts, label)["f1"]


def same_weights(first, second):
    return all(np.array_equal(array, second.weights[name]) for name, array in first.weights.items())
