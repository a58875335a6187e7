"""WAV headers as recorders leave them."""

import gzip
import io
import json
from dataclasses import asdict

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.errors import AudioError
from cryproc.io.audio import open_audio, write_wav
from cryproc.io.audio.riff import read_layout
from cryproc.io.location import Location
from tests.io.sounds import bursts, chunk, decode, float_wav, noise, pcm16, span, wav_header
from tests.support.data import DATA, needs_data

SOUND = noise(32000)
AUDIO = pcm16(SOUND)
METADATA = chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"bed 4 " * 301 + b"!")) + chunk(b"iXML", b"<x/>" * 99)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.wav"


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"])
@pytest.mark.parametrize("form", ["WAV", "WAVEX", "RF64", "W64", "AIFF"])
def test_samples_equal_those_of_libsndfile(path, form, subtype):
    soundfile.write(path, np.stack([SOUND, SOUND], axis=1), 16000, subtype, format=form)
    samples, info, _ = decode(path)
    np.testing.assert_allclose(samples, soundfile.read(path)[0][:, 0], atol=1e-7)
    assert (info.duration_s, info.claimed_duration_s, info.seekable, info.header_repaired) == (2, 2, True, False)


@pytest.mark.parametrize("after", [b"", METADATA], ids=["bare", "metadata"])
@pytest.mark.parametrize("rf64", [False, True])
@pytest.mark.parametrize("stated", [0, 8000, 63998, 0xFFFFFFFF, 0x7FFFF000])
def test_wrong_size_fields_give_all_the_audio(path, stated, rf64, after):
    content = wav_header(stated, rf64=rf64) + AUDIO + after
    path.write_bytes(content)
    samples, info, _ = decode(path)
    assert pcm16(samples) == AUDIO
    assert info.header_repaired
    assert path.read_bytes() == content


@pytest.mark.parametrize("subtype", ["IMA_ADPCM", "ULAW"])
@pytest.mark.parametrize("stated", [0, 1024])
def test_a_compressed_wav_is_repaired_too(path, subtype, stated):
    soundfile.write(path, bursts(2), 16000, subtype)
    whole = decode(path)[0]
    head, _, rest = path.read_bytes().partition(b"data")
    path.write_bytes(head + b"data" + stated.to_bytes(4, "little") + rest[4:] + METADATA)
    samples, info, _ = decode(path)
    np.testing.assert_array_equal(samples, whole)
    assert info.header_repaired


@pytest.mark.parametrize(
    "after",
    [
        METADATA,
        METADATA[:-100],
        chunk(b"Zq_9", b"\x7f" * 99),
        b"ID3\x03\0\0" + b"x" * 500,
        b"TAG" + b"x" * 125,
        bytes(300),
    ],
    ids=["chunks", "cut chunks", "unknown chunk", "ID3v2", "ID3v1", "padding"],
)
def test_metadata_after_the_audio_is_not_sound(path, after):
    path.write_bytes(wav_header(len(AUDIO)) + AUDIO + after)
    samples, info, _ = decode(path)
    assert pcm16(samples) == AUDIO
    assert not info.header_repaired


@pytest.mark.parametrize("after", [b"", METADATA], ids=["bare", "metadata"])
def test_a_size_that_wrapped_at_4_gib(path, after):
    size = 5 * 3600 * 48000 * 6
    header = wav_header(size, rate_hz=48000, channels=2, bits=24)
    with path.open("wb") as file:  # A sparse file: only its last second is stored.
        file.write(header)
        file.seek(len(header) + size - 48000 * 6)
        file.write(b"\0\0\x20" * 2 * 48000 + after)
    with open_audio(Location.parse(path)) as audio:
        assert (audio.info.duration_s, audio.info.header_repaired) == (5 * 3600, True)
        assert span(audio, 48000, (5 * 3600 - 2) * 48000).tolist() == [0] * 48000 + [0.25] * 48000


def test_a_file_cut_short_gives_what_exists(path):
    path.write_bytes(wav_header(len(AUDIO)) + AUDIO[:16001])
    samples, info, _ = decode(path)
    assert pcm16(samples) == AUDIO[:16000]
    assert (info.duration_s, info.claimed_duration_s, info.header_repaired) == (0.5, 2, False)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    frames=st.integers(20, 3000),
    bits=st.sampled_from([8, 16, 24]),
    stale=st.sampled_from([None, 0, 0.3, 0.9, 1e6]),
    rf64=st.booleans(),
    padded=st.booleans(),
    before=st.binary(max_size=9),
    after=st.lists(st.binary(max_size=40), max_size=3),
)
def test_the_audio_is_found_whatever_surrounds_it(frames, bits, stale, rf64, padded, before, after):
    audio = np.random.default_rng(frames).bytes(frames * bits // 8)
    stated = len(audio) if stale is None else min(int(frames * stale) * bits // 8, 2**32 - 1)
    header = wav_header(stated, bits=bits, rf64=rf64, before=chunk(b"JUNK", before))
    padding = bytes(padded and len(audio) % 2)
    content = header + audio + padding + b"".join(chunk(b"LIST", body) for body in after)
    layout = read_layout(io.BytesIO(content), len(content))
    assert content[layout.start : layout.stop] in ({audio} if stale is None else {audio, audio + padding})
    assert layout.repaired == ((stale is not None and stated <= len(audio)) or stated == 2**32 - 1)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(changes=st.dictionaries(st.integers(0, 43), st.integers(0, 255), max_size=4), keep=st.integers(0, 600))
def test_a_damaged_header_gives_finite_audio_or_a_named_cause(tmp_path_factory, changes, keep):
    content = bytearray(wav_header(500) + AUDIO[:500])
    for offset, value in changes.items():
        content[offset] = value
    path = tmp_path_factory.getbasetemp() / "damaged.wav"
    path.write_bytes(content[:keep])
    try:
        assert np.isfinite(decode(path)[0]).all()
    except AudioError as error:
        assert len(str(error)) > 20


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"not a recording\n" * 50, "not audio"),
        (wav_header(0), "no samples"),
        (wav_header(100)[:30], "cut short"),
        (wav_header(100, rate_hz=1) + bytes(100), "1 Hz"),
        (wav_header(4000, channels=1000) + bytes(4000), "1000 channels"),
        ((wav_header(len(AUDIO)) + AUDIO) * 2, "joined"),
        (b"fLaC" + bytes(range(256)) * 20, "damaged"),
        (b"\0\0\0\x14ftypM4A \0\0\0\0isom\0\0\0\0mdat" + AUDIO, "never finished"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_its_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(AudioError, match=cause):
        decode(path)


def test_a_recording_past_the_limit_is_refused_at_once(path):
    with path.open("wb") as file:
        file.write(wav_header(0, rate_hz=1000, bits=8))
        file.truncate(32 * 86400 * 1000)
    with pytest.raises(AudioError, match="31 days"):
        decode(path)


def test_nonfinite_samples_are_counted_and_silenced(path):
    sound = SOUND.astype(np.float32)
    sound[[5, 9000, 31999]] = np.nan, np.inf, -np.inf
    samples, _, facts = decode(float_wav(path, sound))
    np.testing.assert_array_equal(samples, np.nan_to_num(sound, posinf=0, neginf=0))
    assert facts["nonfinite_samples"] == 3


@pytest.mark.parametrize("scale", [1e-25, 1e-3, 5, 32768, 2**31, 1e35])
def test_any_finite_scale_is_sound(path, scale):
    samples = decode(float_wav(path, SOUND * scale))[0]
    assert np.corrcoef(samples, SOUND)[0, 1] > 0.999999
    assert 1e-5 < samples.std() < 1


def test_one_huge_value_does_not_spread(path):
    sound = noise(48000)
    sound[24000] = 3e38
    samples, _, facts = decode(float_wav(path, sound, 48000))
    assert np.isfinite(samples.astype(np.float32) ** 2).all()
    assert np.isfinite(facts["level_db"])
    assert 0.01 < samples[:4000].std() < 0.1


@pytest.mark.parametrize("frames", [1, 192, 48000])
def test_silence_and_very_short_files(path, frames):
    path.write_bytes(wav_header(frames * 4, rate_hz=48000, channels=2) + bytes(frames * 4))
    samples, info, facts = decode(path)
    assert samples.tolist() == [0] * round(frames / 3)
    assert (facts["level_db"], facts["dead_channel"]) == (None, False)
    json.dumps([asdict(info), facts], allow_nan=False)


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [(b"2024-02-0113:30:05", "2024-02-01T13:30:05"), (b"2024:02:0113-30-05", "2024-02-01T13:30:05"), (b"0" * 18, None)],
)
def test_the_start_time_of_a_broadcast_wav(path, stamp, expected):
    path.write_bytes(wav_header(len(AUDIO), before=chunk(b"bext", bytes(320) + stamp + bytes(264))) + AUDIO)
    assert decode(path)[1].start_time == expected


@pytest.mark.parametrize("gain", [1, 10])
def test_a_written_wav_reads_back_unclipped(gain):
    sound = bursts(1) * gain
    samples, rate_hz = soundfile.read(io.BytesIO(write_wav(sound, 16000)))
    assert rate_hz == 16000
    np.testing.assert_allclose(samples, sound / max(1, np.abs(sound).max()), atol=1 / 32768)


@needs_data
def test_a_real_rf64_header(path):
    with gzip.open(DATA / "formats/audio/rf64-2400MB.wav.gz") as packed, path.open("wb") as file:
        file.write(packed.read(4096))
        file.truncate(0x8F054784 + 8)
    with open_audio(Location.parse(path)) as audio:
        assert audio.info.claimed_duration_s == 0x17D635E5 / 96000
        assert len(span(audio, 16000, 4000 * 16000, 4001 * 16000)) == 16000
