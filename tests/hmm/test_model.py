"""Training, scoring and storing the `hmm` method."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from cryproc.errors import TrainingError, UsageError
from cryproc.models.hmm.model import HmmModel
from cryproc.models.hmm.training import f_scores
from cryproc.settings.hmm import HmmSettings
from cryproc.timeline import UNANNOTATED, to_classes
from tests.hmm.scenes import FEATURES, SETTINGS, example, examples, f1, fit, found, made, trained


def same_arrays(first, second):
    ours, theirs = first.export()[0], second.export()[0]
    return all(np.array_equal(ours[name], theirs[name]) for name in ours)


def test_finds_the_cries_of_unseen_infants():
    assert f1(trained(), examples(100, 4)) > 0.9


def test_tells_the_phases_apart():
    unseen = examples(100, 4, "phases")
    assert f1(trained("phases"), unseen, 1) > 0.9
    assert f1(trained("phases"), unseen, 2) > 0.6


def test_segments_are_ordered_and_confident():
    frames, model = examples(100, 1, "phases")[0].frames, trained("phases")
    segments = model.decode(model.score(frames, SETTINGS), frames.hop_s, SETTINGS)
    assert {segment.label for segment in segments} == {"exp_cry", "insp_cry"}
    assert (np.diff([time_s for segment in segments for time_s in segment[:2]]) >= 0).all()
    assert all(0 <= segment.confidence <= 1 for segment in segments)
    assert np.median([segment.confidence for segment in segments]) > 0.7


def test_discriminative_steps_fit_the_training_data_better():
    labelled = examples(0, 4, snr_db=0)
    assert f1(fit(labelled), labelled) > f1(fit(labelled, discriminative=False), labelled) + 0.005


def test_the_seed_decides_the_model():
    labelled = examples(0, 2)
    assert same_arrays(fit(labelled), fit(labelled))
    assert not same_arrays(fit(labelled), fit(labelled, seed=1))


@pytest.mark.parametrize(
    ("features", "normalisation", "width"),
    [(["mfcc"], "floor", 13), (["aperiodicity", "mfcc"], "standard", 14), (["delta", "delta_delta", "f0"], "none", 27)],
)
def test_a_restored_model_carries_its_own_settings(features, normalisation, width):
    model = fit(
        examples(0, 4), features=features, normalisation=normalisation, penalty=-7, states={"cry": 2}, gaussians=4
    )
    arrays, details = model.export()
    restored = HmmModel.restore(arrays, json.loads(json.dumps(details)), task="cry", classes=model.classes)

    assert [chain.means.shape for chain in restored.segmenter.network.chains] == [(3, 4, width), (2, 4, width)]
    assert restored.segmenter.network.penalty == -7
    frames = examples(100, 1)[0].frames
    np.testing.assert_equal(restored.score(frames, SETTINGS), model.score(frames, SETTINGS))
    assert f1(restored, examples(0, 4)) > 0.8


def test_a_chunk_with_its_context_equals_the_whole():
    frames, context = examples(100, 1, duration_s=60)[0].frames, round(HmmModel.context_s / FEATURES.hop_s)
    chunk = found(trained(), frames.cut(1500 - context, 3300 + context))[context:-context]
    assert chunk.any()
    np.testing.assert_array_equal(chunk, found(trained(), frames)[1500:3300])


def test_residual_classes_are_modelled_but_not_written():
    classes = ("background", "cry", "speech", "cough")
    labelled = []
    for seed, one in enumerate(examples(0, 4)):
        intervals = made(seed).distractors + made(seed).intervals
        labelled.append(
            replace(one, classes=to_classes(intervals, classes, hop_s=FEATURES.hop_s, stop=len(one.frames)))
        )
    model = fit(labelled, classes=classes)

    assert model.segmenter.modelled == ("background", "cry", "speech")
    assert (model.segmenter.label(labelled[0].frames)[0] == 2).any()
    assert set(found(model, labelled[0].frames)) == {0, 1}


def test_unannotated_frames_are_not_taken_for_background():
    first, second = examples(0, 2)
    model = fit([first, replace(second, classes=np.full_like(second.classes, UNANNOTATED))])
    assert model.segmenter.network.priors[1] == pytest.approx(first.classes.mean())


def with_cry_frames(count):
    one = examples(0, 1)[0]
    classes = one.classes.copy()
    classes[np.flatnonzero(classes)[count:]] = UNANNOTATED
    return [replace(one, classes=classes)]


def test_too_few_frames_name_the_class_and_the_shortfall():
    with pytest.raises(TrainingError, match=r"'cry' has 0\.05 s .* 0\.20 s more"):
        fit(with_cry_frames(4))
    with pytest.raises(TrainingError, match="needs audio labelled cry"):
        fit([])


@pytest.mark.parametrize("normalisation", ["floor", "standard", "none"])
def test_a_handful_of_frames_and_digital_silence_give_a_finite_model(normalisation):
    silence, blip = example(np.zeros(16000), []), example(np.ones(64), [])
    model = fit([*with_cry_frames(20), silence, blip], normalisation=normalisation)
    assert all(np.isfinite(values).all() for values in model.export()[0].values())
    for one in (silence, blip):
        assert all(np.isfinite(track).all() for track in model.score(one.frames, SETTINGS).values())


def test_a_misspelt_class_in_the_settings_is_refused():
    with pytest.raises(UsageError, match=r"hmm\.states names crys"):
        fit(examples(0, 1), states={"crys": 2})


@pytest.mark.parametrize("table", [{"features": []}, {"states": {"cry": 0}}, {"penalty": 1}, {"features": ["pitch"]}])
def test_bad_settings_are_refused(table):
    with pytest.raises(ValidationError):
        HmmSettings(**table)


def test_f_scores_pass_over_unannotated_frames_and_residual_classes():
    truth, said = np.array([[1, 1, 2, UNANNOTATED, 0], [1, 2, 1, 1, 2]], np.int16)
    assert f_scores(truth, said, 1).tolist() == [0.5]


def test_annotating_does_not_load_scikit_learn():
    code = "import sys, cryproc.models.hmm.model; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
