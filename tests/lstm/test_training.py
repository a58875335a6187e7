from dataclasses import replace

import numpy as np
import pytest
import torch

from cryproc.errors import TrainingError
from cryproc.models.lstm.model import LstmModel
from cryproc.settings import Settings
from cryproc.synth import cry, room
from cryproc.synth.scene import scene
from cryproc.synth.voice import add
from cryproc.timeline import UNANNOTATED, Interval
from tests.lstm.sites import FEATURES, SETTINGS, bundled, example, f1, recording, same_weights


def fit(recordings, task="cry", settings=SETTINGS, extra=()):
    start = bundled(task)
    classes = (*start.classes, *extra)
    examples = [example(frames, truth, classes) for frames, truth in recordings]
    return LstmModel.fit(examples, task=task, classes=classes, start=start, settings=settings)


def with_a_doll(seed):
    """A room where a toy plays one recorded cry over and over, which is not the infant's."""
    doll = cry.bout(np.random.default_rng(99), cry.Infant(f0_hz=560), duration_s=2.5, rate_hz=16000)[0]
    rng = np.random.default_rng(seed)
    made = scene(rng, duration_s=20, cry_share=0.5, infant=cry.Infant(f0_hz=400))
    rest = scene(rng, duration_s=10, cry_share=0).samples
    for start_s in (1, 6):
        add(rest, room.at_level(doll, -28, rate_hz=16000), round((start_s + rng.random()) * 16000))
    return FEATURES.frames(np.concatenate([made.samples, rest])), made.intervals


@pytest.fixture(scope="module")
def nursery():
    return [with_a_doll(seed) for seed in range(12)]


@pytest.fixture(scope="module")
def adapted(nursery):
    return bundled().adapt([frames for frames, _ in nursery[:10]], labelled=[], rival=None, settings=SETTINGS)


def test_fine_tuning_learns_from_labels(nursery):
    assert f1(fit(nursery[:8]), nursery[10:]) > f1(bundled(), nursery[10:]) + 0.08


def test_fine_tuning_repeats_for_a_seed_and_leaves_global_state_alone():
    site = [recording(0, 10)]
    torch_state, numpy_state, threads = torch.get_rng_state(), np.random.get_state()[1].copy(), torch.get_num_threads()
    first = fit(site)
    assert same_weights(first, fit(site))
    assert not same_weights(first, fit(site, settings=Settings(training={"seed": 1})))
    assert torch.equal(torch_state, torch.get_rng_state()) and threads == torch.get_num_threads()
    assert np.array_equal(numpy_state, np.random.get_state()[1])


def test_labels_without_a_cry_do_not_make_it_forget_cries():
    assert f1(fit([recording(0, 120, cry_share=0)]), [recording(1), recording(2)]) > 0.92


def test_phases_are_fine_tuned_beside_an_extra_class():
    frames, truth = recording(0)
    model = fit([(frames, [Interval(0, 0.5, "cough"), *truth])], "phases", extra=["cough"])
    assert model.classes[-1] == "cough" and not same_weights(model, bundled())
    assert f1(model, [recording(1)], 1) > 0.92


def test_fine_tuning_needs_an_annotated_frame():
    model = bundled()
    blank = example(*recording(0, 3), model.classes)
    blank = replace(blank, classes=np.full_like(blank.classes, UNANNOTATED))
    with pytest.raises(TrainingError, match="no labelled audio"):
        LstmModel.fit([blank], task="cry", classes=model.classes, start=model, settings=SETTINGS)


def test_self_training_unlearns_a_sound_that_recurs(nursery, adapted):
    assert adapted.record["machine_s"] > 30
    assert 1 - f1(adapted.model, nursery[10:]) < 0.5 * (1 - f1(bundled(), nursery[10:]))


def test_self_training_keeps_a_rival_that_it_cannot_beat(nursery, adapted):
    sample = [frames for frames, _ in nursery[:10]]
    again = bundled().adapt(sample, labelled=[], rival=adapted.model, settings=SETTINGS)
    assert again.model is None and again.record["after"] == adapted.record["after"]


@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (list, "too little audio"),
        (lambda: [FEATURES.frames(np.zeros(64))] * 3, "too little clear crying"),
        (
            lambda: [recording(seed, cry_share=0, alarms_per_minute=8)[0] for seed in range(4)],
            "too little clear crying",
        ),
        (lambda: [recording(0)[0]] * 20, "a copy of another"),
    ],
    ids=["empty", "silent", "no cry", "one file copied"],
)
def test_self_training_declines_when_there_is_nothing_safe_to_learn(sample, reason):
    result = bundled().adapt(sample(), labelled=[], rival=None, settings=SETTINGS)
    assert result.model is None and reason in result.record["reason"]
