"""Files unlike the training recordings in how much crying they hold, or how loud it is."""

from dataclasses import replace

import numpy as np
import pytest

from cryproc.features.base import Frames, add_sums
from cryproc.features.normalisation import summarise
from tests.hmm.scenes import FEATURES, SETTINGS, example, examples, f1, found, made, trained


def test_a_file_without_crying_is_labelled_as_it_would_be_beside_crying():
    for one in examples(100, 4):
        between = {name: values[one.classes == 0] for name, values in one.frames.variables.items()}
        alone, beside = (Frames(between, FEATURES.hop_s, sums) for sums in (summarise(between), one.frames.sums))
        assert (found(trained(), alone) == found(trained(), beside)).mean() > 0.98


def test_steady_noise_alone():
    noise = made(100, cry_share=0, speech_per_minute=0, alarms_per_minute=0)
    assert not found(trained(), FEATURES.frames(noise.samples)).any()


def test_short_clips_that_are_all_crying():
    assert f1(trained(), examples(100, 8, duration_s=5, cry_share=1)) > 0.9


def test_a_night_that_is_nearly_all_quiet():
    one = examples(100, 1)[0]
    quiet = examples(100, 1, cry_share=0, speech_per_minute=0, alarms_per_minute=0)[0].frames.sums
    night = replace(one.frames, sums=add_sums([one.frames.sums, *[quiet] * 1000]))
    assert f1(trained(), [replace(one, frames=night)]) > f1(trained(), [one]) - 0.02


def test_long_digital_silence_changes_nothing():
    samples = made(100).samples
    alone, padded = (found(trained(), FEATURES.frames(np.pad(samples, pad))) for pad in (0, len(samples)))
    before, during, after = np.split(padded, 3)
    assert not before.any() and not after.any()
    assert (during == alone).mean() > 0.99


def test_30_db_quieter():
    loud, quiet = (found(trained(), FEATURES.frames(made(100).samples * gain)) for gain in (1, 10**-1.5))
    assert loud.any()
    assert (loud == quiet).mean() > 0.995


@pytest.mark.parametrize("samples", [np.zeros(32000), np.zeros(64), np.full(64, 0.1)])
def test_silence_and_4_ms_hold_no_cry(samples):
    assert not found(trained(), example(samples, []).frames).any()


def test_no_frames_at_all():
    scores = trained().score(examples(0, 1)[0].frames.cut(0, 0), SETTINGS)
    assert trained().decode(scores, FEATURES.hop_s, SETTINGS) == []
