from dataclasses import replace

import numpy as np
import pytest

from cryproc.models.lstm import echo, spectra
from cryproc.models.lstm.guard import Marks, objection
from cryproc.models.lstm.recurrence import MACHINE_LIKENESS, recurrence
from cryproc.synth import cry, room
from tests.lstm.sites import FEATURES, HOP_S


def power_of(samples, rng):
    noisy = samples + 0.01 * room.ventilation(rng, len(samples), rate_hz=16000)
    return spectra.to_power(FEATURES.frames(noisy)["log_mel"])


@pytest.fixture(scope="module")
def bouts():
    rng = np.random.default_rng(0)
    return [cry.bout(rng, cry.Infant(), duration_s=4, rate_hz=16000)[0] for _ in range(16)]


def machine_shares(sounds):
    rng = np.random.default_rng(0)
    powers = [power_of(np.pad(sound, (rng.integers(800), 0)), rng) for sound in sounds]
    found = recurrence(powers, [np.ones(len(power), bool) for power in powers])
    return np.array([np.mean(likeness > MACHINE_LIKENESS) for likeness in found.likenesses])


def test_a_repeated_sound_is_a_machine_and_one_infants_cries_are_not(bouts):
    shares = machine_shares(bouts[1:] + bouts[:1] * 10)
    assert shares[:15].max() < 0.1 and shares[15:].min() > 0.8


def test_cries_in_recordings_that_were_all_copied_are_not_machines(bouts):
    assert machine_shares(bouts[:4] * 8).max() < 0.1


@pytest.mark.parametrize(("reverb_s", "low_s", "high_s"), [(0.3, 0, 1), (2.5, 1.6, 3)])
def test_a_long_echo_is_measured(bouts, reverb_s, low_s, high_s):
    rng = np.random.default_rng(0)
    wet = (room.reverberate(rng, np.pad(b, (0, 64000)), reverb_s=reverb_s, tail_db=3, rate_hz=16000) for b in bouts)
    assert low_s < echo.reverberation_s([power_of(samples, rng) for samples in wet], HOP_S) < high_s


BEFORE = Marks(remix_error=0.1, marked=0.2, lost=0.0, invented=0.0)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"remix_error": 0.1}, "no better"),
        ({"lost": 0.1}, "misses cries"),
        ({"invented": 0.01}, "background"),
        ({"marked": 0.3}, "background"),
    ],
)
def test_the_guard_objects_to_each_kind_of_harm(change, why):
    better = replace(BEFORE, remix_error=0.05)
    assert objection(better, BEFORE, BEFORE) is None
    assert why in objection(replace(better, **change), BEFORE, BEFORE)
