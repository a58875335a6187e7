"""Channels to mono, from files and from arrays."""

import numpy as np
import pytest

from cryproc.errors import UsageError
from cryproc.io.audio import to_mono
from tests.io.sounds import bursts, decode, float_wav, noise

CRY = bursts(4) + noise(64000) / 100
HISS = noise(64000, seed=1) / 10000


def mixed(tmp_path, *channels):
    samples, _, facts = decode(float_wav(tmp_path / "a.wav", np.stack(channels, axis=1)))
    return samples, facts


@pytest.mark.parametrize(
    ("channels", "dead", "inverted"),
    [
        ([CRY, CRY], False, False),
        ([CRY, -CRY], False, True),
        ([CRY, 0 * CRY], True, False),
        ([0 * CRY + 0.3, CRY], True, False),
        ([HISS, CRY], True, False),
        ([HISS, CRY, -CRY, CRY, -CRY, 0 * CRY], True, True),
        ([CRY, -CRY] * 16, False, True),
    ],
)
def test_bad_channels_leave_the_sound_of_the_good_one(tmp_path, channels, dead, inverted):
    samples, facts = mixed(tmp_path, *channels)
    np.testing.assert_allclose(samples, CRY, atol=2e-4)
    assert (facts["dead_channel"], facts["inverted_channel"]) == (dead, inverted)


def test_channels_that_agree_are_averaged(tmp_path):
    other = 0.5 * CRY + noise(64000, seed=2) / 100
    np.testing.assert_allclose(mixed(tmp_path, CRY, other)[0], (CRY + other) / 2, atol=1e-6)


def test_unrelated_channels_are_not_called_faulty(tmp_path):
    facts = mixed(tmp_path, noise(64000), noise(64000, seed=1))[1]
    assert not facts["dead_channel"] and not facts["inverted_channel"]


def test_an_inverted_cry_survives_hum_and_noise_that_are_not_inverted(tmp_path):
    hum = 0.4 * np.sin(2 * np.pi * 50 * np.arange(64000) / 16000)
    samples = mixed(tmp_path, CRY + hum + noise(64000) / 2, hum - CRY + noise(64000, seed=1) / 2)[0]
    assert samples @ CRY / (CRY @ CRY) > 0.9


def test_a_channel_that_turns_over_makes_no_click(tmp_path):
    time_s = np.arange(64000) / 16000
    tone = 0.5 * np.cos(2 * np.pi * 400 * time_s)
    samples = mixed(tmp_path, tone * np.cos(2 * time_s), tone)[0]
    assert np.abs(np.diff(samples)).max() < 1.1 * np.abs(np.diff(tone)).max()


def test_level_and_clipping(tmp_path):
    sound = np.tile([1, -1, 0, 0, 0, 0, 0, 0], 2000)
    facts = mixed(tmp_path, sound, sound)[1]
    assert facts["clipped_share"] == 0.25
    assert facts["level_db"] == pytest.approx(-6.02, abs=0.01)


@pytest.mark.parametrize(
    "array",
    [
        CRY,
        CRY.astype(np.float32)[:, None],
        np.stack([CRY, -CRY]),
        np.stack([CRY, -CRY], axis=1).astype(">f4"),
        CRY.astype(np.float16),
        np.rint(np.stack([CRY, CRY]) * 2**15).astype(np.int16),
        np.rint(CRY * 2**31).astype(np.int32),
        np.rint(CRY * 2**15 + 2**15).astype(np.uint16),
        CRY.tolist(),
    ],
)
def test_arrays_of_any_shape_and_type(array):
    samples = to_mono(array, 16000, 16000)
    assert samples.dtype == np.float32
    np.testing.assert_allclose(samples, CRY, atol=2e-4)


def test_a_list_of_16_bit_values_is_sound():
    assert 0.01 < to_mono(np.rint(CRY * 32768).astype(int).tolist(), 16000, 16000).std() < 1


def test_an_array_equals_the_file_and_is_left_unchanged(tmp_path):
    array = noise(48000, 3).astype(np.float32)
    array[100, 1] = np.nan
    np.testing.assert_array_equal(to_mono(array, 48000, 16000), decode(float_wav(tmp_path / "a.wav", array, 48000))[0])
    assert np.isnan(array[100, 1])


@pytest.mark.parametrize(
    ("array", "rate_hz"),
    [(np.zeros((2, 2, 9)), 16000), (["a"], 16000), (CRY, 16), (CRY, 0), (np.zeros((300, 400)), 8000)],
)
def test_what_is_not_audio_is_refused(array, rate_hz):
    with pytest.raises(UsageError):
        to_mono(array, rate_hz, 16000)
