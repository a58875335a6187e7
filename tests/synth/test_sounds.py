import numpy as np
import pytest

from cryproc.features.cry import CryFeatures
from cryproc.synth import adults, animals, cry, machines, room
from cryproc.synth.scene import scene
from cryproc.synth.voice import CONTROL_HZ
from cryproc.timeline import to_classes

SOURCES = [adults.speech, adults.song, animals.cat, animals.bird, machines.alarm, machines.siren, machines.music]


def active(intervals, label, count, rate_hz):
    return to_classes(intervals, ["", label], hop_s=1 / rate_hz, stop=count) > 0


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("rate_hz", [8000, 44100])
def test_every_source_fills_its_duration_with_finite_sound(source, rate_hz):
    for seed in range(4):
        samples = source(np.random.default_rng(seed), duration_s=1.5, rate_hz=rate_hz)
        assert samples.shape == (round(1.5 * rate_hz),) and samples.dtype == np.float32
        assert np.isfinite(samples).all() and samples.std() > 0.01


def test_an_expiration_has_the_pitch_that_it_reports():
    unit = cry.expiration(np.random.default_rng(0), cry.Infant(hoarseness=0), duration_s=1, rate_hz=16000)
    frames = CryFeatures().frames(unit.samples)
    true_hz = unit.f0_hz[((np.arange(len(frames)) + 0.5) * frames.hop_s * CONTROL_HZ).astype(int)]
    assert np.median(np.abs(frames["f0_hz"] / true_hz - 1)) < 0.01


def test_a_bout_sounds_exactly_where_its_phases_are():
    samples, intervals = cry.bout(np.random.default_rng(1), cry.Infant(), duration_s=8, rate_hz=8000)
    crying, out, back = (active(intervals, name, len(samples), 8000) for name in ("cry", "exp_cry", "insp_cry"))
    assert back.any() and not (out & back).any() and crying[out | back].all()
    assert np.abs(samples[~(out | back)]).max() < 1e-3
    assert samples[out].std() > 2 * samples[back].std() > 0


def test_a_scene_repeats_for_a_seed_and_differs_between_seeds():
    first, again, other = (scene(np.random.default_rng(seed), duration_s=5) for seed in (0, 0, 1))
    assert np.array_equal(first.samples, again.samples) and first.intervals == again.intervals
    assert first.intervals != other.intervals


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_scene_holds_the_share_of_crying_asked_for(share):
    made = scene(np.random.default_rng(0), duration_s=40, rate_hz=8000, cry_share=share)
    assert 0.6 * share <= active(made.intervals, "cry", len(made.samples), 8000).mean() <= share
    assert all(0 <= start_s < end_s <= 40 for start_s, end_s, _ in made.intervals)


def test_the_noise_lies_under_the_level_by_the_ratio_asked_for():
    quiet = {"cry_share": 0, "speech_per_minute": 0, "alarms_per_minute": 0}
    made = scene(np.random.default_rng(0), duration_s=5, snr_db=14, level_db=-20, **quiet)
    assert 20 * np.log10(made.samples.std()) == pytest.approx(-34, abs=0.5)


def test_a_room_decays_by_60_db_in_its_reverberation_time():
    click = np.zeros(8000, np.float32)
    click[0] = 1
    response = room.reverberate(np.random.default_rng(0), click, reverb_s=1, rate_hz=8000)
    assert 20 * np.log10(response[400:1200].std() / response[4400:5200].std()) == pytest.approx(30, abs=1.5)


def test_a_scene_refuses_an_impossible_share():
    with pytest.raises(ValueError, match="cry_share"):
        scene(np.random.default_rng(0), duration_s=1, cry_share=2)
