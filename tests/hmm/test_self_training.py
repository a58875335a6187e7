"""Adapting to a site without labels, and the guard against harm."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from cryproc.models.hmm.guard import Showing, objection
from cryproc.models.hmm.transplant import transplant
from cryproc.settings import Settings
from tests.hmm.scenes import FEATURES, SETTINGS, example, examples, f1, fit, found, made

CLEAN = {"snr_db": 30, "reverb_s": 0.0}
NOISY = {"snr_db": 8, "reverb_s": 0.0, "level_db": -45}


@cache
def base():
    return fit(examples(0, 4, **CLEAN))


def adapt(site, *, rival=None, settings=SETTINGS):
    sample = [one.frames for one in site]
    return base().adapt(sample, labelled=examples(0, 4, **CLEAN), rival=rival, settings=settings)


def marked(model, site):
    return sum(np.count_nonzero(found(model, one.frames)) for one in site)


def test_a_noisier_site_gains():
    site = examples(200, 4, **NOISY)
    outcome = adapt(site)
    assert f1(outcome.model, site) > f1(base(), site) + 0.02
    record = json.loads(json.dumps(outcome.record, allow_nan=False))
    assert record["after"]["f1"] > record["before"]["f1"]


def test_a_site_like_the_source_loses_nothing():
    site = examples(200, 4, **CLEAN)
    assert f1(adapt(site).model or base(), site) > f1(base(), site) - 0.005


def test_no_cries_are_invented():
    site = examples(200, 4, cry_share=0, alarms_per_minute=8, **NOISY)
    assert marked(adapt(site).model or base(), site) <= marked(base(), site)


@cache
def noisy_base():
    return fit(examples(200, 4, **NOISY))


def adapt_from_noise(site):
    sample = [one.frames for one in site]
    return noisy_base().adapt(sample, labelled=examples(200, 4, **NOISY), rival=None, settings=SETTINGS)


def test_a_far_cleaner_site_gains():
    site = examples(0, 4, **CLEAN)
    assert f1(adapt_from_noise(site).model, site) > f1(noisy_base(), site) + 0.02


def test_no_cries_are_invented_at_a_far_cleaner_site():
    site = examples(0, 4, cry_share=0, alarms_per_minute=8, **CLEAN)
    assert marked(adapt_from_noise(site).model or noisy_base(), site) <= marked(noisy_base(), site)


def test_a_better_rival_stays():
    site = examples(200, 4, **NOISY)
    rival = fit([*site, *examples(0, 4, **NOISY)])
    assert f1(adapt(site, rival=rival).model or rival, site) > f1(rival, site) - 0.005


@pytest.mark.parametrize("seconds", [0, 5])
def test_silence_teaches_nothing(seconds):
    sample = [FEATURES.frames(np.zeros(seconds * FEATURES.rate_hz))] if seconds else []
    outcome = base().adapt(sample, labelled=examples(0, 4, **CLEAN), rival=None, settings=SETTINGS)
    assert outcome.model is None
    assert "Too little crying" in outcome.record["reason"]


def test_the_confidence_threshold_chooses_the_frames():
    site = examples(200, 2, **NOISY)
    every, sure = (
        adapt(site, settings=Settings(hmm={"confidence_threshold": ratio, "discriminative": False})).record["trusted_s"]
        for ratio in (1, 1000)
    )
    assert every == pytest.approx(60)
    assert 0 < sure < every - 1


def move(labelled, site):
    return transplant(labelled, site, labels=1, bands=40, rng=np.random.default_rng(0))


def level_db(group, index):
    return np.median(np.concatenate([one.frames["energy_db"][one.classes == index] for one in group]))


@pytest.mark.parametrize("direction", [1, -1], ids=["into noise", "out of noise"])
def test_moved_audio_takes_the_sites_levels_and_keeps_its_labels(direction):
    labelled, site = [examples(0, 4, **CLEAN), examples(200, 4, **NOISY)][::direction]
    moved = move(labelled, site)
    assert [one.classes.tolist() for one in moved] == [one.classes.tolist() for one in labelled]
    assert abs(level_db(labelled, 1) - level_db(site, 1)) > 10
    for index in (0, 1):
        assert level_db(moved, index) == pytest.approx(level_db(site, index), abs=4)


def test_a_missed_cry_beside_a_found_one_is_not_taken_for_background():
    labelled, site = examples(0, 4, **CLEAN), examples(200, 4, **CLEAN)
    half_missed = [replace(one, classes=one.classes * (np.arange(len(one.classes)) // 40 % 2)) for one in site]

    def loud_background_db(group):
        return np.percentile(np.concatenate([one.frames["energy_db"][one.classes == 0] for one in group]), 90)

    assert loud_background_db(move(labelled, half_missed)) < loud_background_db(move(labelled, site)) + 3


def test_labelled_audio_with_no_background_or_with_digital_silence_moves():
    one = examples(0, 4, **CLEAN)[0]
    padded = example(np.pad(made(0, **CLEAN).samples, (0, 10 * FEATURES.rate_hz)), made(0, **CLEAN).intervals)
    moved = move([replace(one, classes=np.ones_like(one.classes)), padded], examples(200, 4, **NOISY))
    assert len(moved) == 2
    assert all(np.isfinite(values).all() for each in moved for values in each.frames.variables.values())


BEFORE = Showing(f1=[0.8, 0.5], moved_s=50, site_s=100, moved_lead=6, site_lead=6)


@pytest.mark.parametrize(
    ("site_lead", "scores", "moved_s", "site_s", "complaint"),
    [
        (6, [0.80, 0.51], 50, 95, None),
        (6, [0.83, 0.53], 50, 115, None),
        (6, [0.90, 0.49], 50, 95, "did worse"),
        (6, [0.83, 0.53], 50, 70, "by too much"),
        (6, [0.83, 0.53], 40, 70, None),
        (6, [0.83, 0.53], 40, 60, "by too much"),
        (6, [0.79, 0.53], 40, 70, "did worse"),
        (6, [0.83, 0.53], 50, 140, "by too much"),
        (6, [0.83, 0.53], 60, 140, None),
        (6, [0.80, 0.51], 50, 105, "without evidence"),
        (3, [0.83, 0.53], 50, 105, "without evidence"),
    ],
)
def test_the_guards_rules(site_lead, scores, moved_s, site_s, complaint):
    reason = objection(replace(BEFORE, site_lead=site_lead), replace(BEFORE, f1=scores, moved_s=moved_s, site_s=site_s))
    assert complaint in reason if complaint else reason is None
