"""Synthetic labelled scenes, and models trained on them once for all the tests."""

from functools import cache

import numpy as np

from cryproc.features.cry import CryFeatures
from cryproc.models.base import Example
from cryproc.models.hmm.model import HmmModel
from cryproc.settings import Settings
from cryproc.synth.scene import scene
from cryproc.tasks import BACKGROUND, TASKS
from cryproc.timeline import to_classes

FEATURES = CryFeatures()
SETTINGS = Settings()


def classes_of(task):
    return (BACKGROUND, *TASKS[task].labels)


@cache
def made(seed, duration_s=30, **options):
    return scene(np.random.default_rng(seed), duration_s=duration_s, **options)


def example(samples, intervals, task="cry"):
    frames = FEATURES.frames(samples)
    return Example(frames, to_classes(intervals, classes_of(task), hop_s=frames.hop_s, stop=len(frames)), "infant")


@cache
def examples(first, count, task="cry", **options):
    scenes = [made(seed, **options) for seed in range(first, first + count)]
    return [example(one.samples, one.intervals, task) for one in scenes]


def fit(labelled, task="cry", *, classes=None, seed=0, **hmm):
    settings = Settings(hmm=hmm, training={"seed": seed})
    return HmmModel.fit(labelled, task=task, classes=classes or classes_of(task), start=None, settings=settings)


@cache
def trained(task="cry"):
    return fit(examples(0, 12, task), task)


def found(model, frames):
    """Each frame's class, by way of scores at their stored precision and the decoded segments."""
    scores = {
        name: track.astype(np.float16).astype(np.float32) for name, track in model.score(frames, SETTINGS).items()
    }
    segments = model.decode(scores, frames.hop_s, SETTINGS)
    return to_classes(segments, model.classes, hop_s=frames.hop_s, stop=len(frames))


def f1(model, labelled, index=1):
    true = np.concatenate([one.classes for one in labelled]) == index
    said = np.concatenate([found(model, one.frames) for one in labelled]) == index
    return 2 * (true & said).sum() / (true.sum() + said.sum())
