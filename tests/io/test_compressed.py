"""Every format but plain WAV, whole and damaged."""

import struct
from contextlib import suppress

import av
import numpy as np
import psutil
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.errors import AudioError
from cryproc.io.audio import open_audio
from cryproc.io.location import Location
from tests.io.sounds import bursts, decode, encode, float_wav, lag, noise, span
from tests.support.data import DATA, needs_data

SOUND = bursts(30) + noise(480000) / 20


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp3", "libmp3lame", {}),
        ("a.m4a", "aac", {}),
        ("lossless.m4a", "alac", {}),
        ("a.opus", "libopus", {}),
        ("a.webm", "libopus", {}),
        ("a.caf", "adpcm_ima_qt", {}),
        ("a.flac", "flac", {}),
        ("video.mp4", "aac", {"video": True}),
        ("video.mkv", "flac", {"video": True}),
    ],
)
def test_times_equal_those_of_the_wav(tmp_path, name, codec, options):
    samples, _, facts = decode(encode(tmp_path / name, SOUND[:48000], codec, **options))
    assert abs(lag(samples, SOUND[:48000])) <= 1
    assert len(samples) == pytest.approx(48000, abs=1024)
    assert facts["decode_errors"] == 0


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("aac-named.mp3", "aac", {"form": "adts"}),
        ("a.wma", "wmav2", {"bit_rate": 64000}),
        ("a.mts", "ac3", {"rate_hz": 48000, "form": "mpegts"}),
    ],
)
def test_formats_that_do_not_record_their_delay(tmp_path, name, codec, options):
    samples, info, facts = decode(encode(tmp_path / name, bursts(3, options.get("rate_hz", 16000)), codec, **options))
    assert len(samples) / 16000 == pytest.approx(3, abs=0.1)
    assert samples.std() == pytest.approx(bursts(3).std(), rel=0.3)
    assert (facts["decode_errors"], info.seekable) == (0, False)


@pytest.mark.parametrize("name", ["a.amr", "a.3gp"])
def test_amr_with_pauses_in_transmission(tmp_path, name):
    """Phones send 'no data' frames in silence. FFmpeg cannot decode those, but they still take 20 ms each."""
    speech = b"".join(b"\x3c" + np.random.default_rng(seed).bytes(31) for seed in range(50))
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + speech + b"\x44" + bytes(5) + b"\x7c" * 49 + speech)
    with av.open(str(tmp_path / "a.amr")) as bare, av.open(str(tmp_path / "a.3gp"), "w") as phone:
        stream = phone.add_stream_from_template(bare.streams.audio[0], opaque=True)
        stream.codec_context.options = {"frame_size": "160"}
        for packet in bare.demux():
            if packet.size:
                packet.stream = stream
                phone.mux(packet)
    samples, _, facts = decode(tmp_path / name)
    assert (len(samples), facts["decode_errors"]) == (48000, 0)
    assert not samples[17000:31000].any() and samples[33000:].any()


def test_one_wrong_bit_in_a_flac_is_noticed(tmp_path):
    content = bytearray(encode(tmp_path / "a.flac", SOUND[:48000], "flac").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "a.flac").write_bytes(content)
    samples, _, facts = decode(tmp_path / "a.flac")
    assert (len(samples), facts["decode_errors"]) == (48000, 1)


def test_a_variable_bit_rate_mp3_without_a_length_header(tmp_path):
    sound = np.concatenate([noise(32000), bursts(28) / 100])
    options = {"encoder": {"flags": "+qscale", "global_quality": "236"}, "muxer": {"write_xing": "0"}}
    samples, info, facts = decode(encode(tmp_path / "a.mp3", sound, "libmp3lame", **options))
    assert info.duration_s < 25, "the estimate from the bit rate has to be wrong for this to test anything"
    assert len(samples) / 16000 == pytest.approx(30, abs=0.15)
    assert (info.claimed_duration_s, facts["decode_errors"]) == (None, 0)


def test_eight_planar_channels(tmp_path):
    sound = np.zeros((16000, 8))
    sound[:, 7] = bursts(1)
    samples, info, facts = decode(encode(tmp_path / "a.m4a", sound, "aac"))
    assert (info.channels, facts["dead_channel"]) == (8, True)
    assert np.corrcoef(samples[:16000], bursts(1))[0, 1] > 0.99


def test_joined_files_that_change_rate_and_channels(tmp_path):
    first = encode(tmp_path / "1.mp3", bursts(3, 44100), "libmp3lame", rate_hz=44100, muxer={"write_xing": "0"})
    second = encode(tmp_path / "2.mp3", np.stack([bursts(3, 32000)] * 2, axis=1), "libmp3lame", rate_hz=32000)
    (tmp_path / "a.mp3").write_bytes(first.read_bytes() + second.read_bytes() + b"TAG" + bytes(125))
    samples = decode(tmp_path / "a.mp3")[0]
    assert len(samples) / 16000 == pytest.approx(6, abs=0.2)
    tail = samples[-48000:]
    assert np.corrcoef(np.roll(tail, -lag(tail, bursts(3))), bursts(3))[0, 1] > 0.9


def test_a_change_of_rate_adds_neither_clicks_nor_drift(tmp_path):
    bare = {"muxer": {"write_xing": "0", "id3v2_version": "0"}}
    tone = 0.5 * np.sin(2 * np.pi * 440 / 32000 * np.arange(20 * 32000))
    first = encode(tmp_path / "1.mp3", bursts(1, 44100), "libmp3lame", rate_hz=44100, **bare)
    second = encode(tmp_path / "2.mp3", tone, "libmp3lame", rate_hz=32000, **bare)
    (tmp_path / "once.mp3").write_bytes(first.read_bytes() * 3 + second.read_bytes())
    (tmp_path / "twice.mp3").write_bytes(first.read_bytes() * 3 + second.read_bytes() * 2)
    once, twice = decode(tmp_path / "once.mp3")[0], decode(tmp_path / "twice.mp3")[0]
    assert len(twice) - len(once) == pytest.approx(len(decode(second)[0]), abs=1)
    assert np.abs(np.diff(once[-300000:-16000], 2)).max() < 0.02


def test_decoding_starts_no_threads(tmp_path):
    path = encode(tmp_path / "a.wv", SOUND[:48000], "wavpack")
    before = {thread.id for thread in psutil.Process().threads()}
    with open_audio(Location.parse(path)) as audio:
        assert len(span(audio)) == 48000
        assert {thread.id for thread in psutil.Process().threads()} <= before


def test_a_tag_at_the_end_is_no_damage(tmp_path):
    path = encode(tmp_path / "a.mp3", SOUND[:48000], "libmp3lame")
    path.write_bytes(path.read_bytes() + b"TAG" + b"night 3".ljust(125))
    samples, _, facts = decode(path)
    assert (len(samples), facts["decode_errors"]) == (48000, 0)


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intact")
    soundfile.write(folder / "a.ogg", SOUND, 16000)
    fast = {"encoder": {"aac_coder": "fast"}}
    encode(folder / "a.flac", SOUND, "flac")
    encode(folder / "a.mp3", SOUND, "libmp3lame", bit_rate=64000)
    encode(folder / "a.m4a", SOUND, "aac", muxer={"movflags": "faststart"}, **fast)
    encode(folder / "a.aac", SOUND, "aac", **fast)
    encode(folder / "a.mka", SOUND, "flac")
    encode(folder / "a.aiff", SOUND, "pcm_s16be")
    encode(folder / "a.w64", SOUND, "pcm_s16le")
    return folder


@pytest.mark.parametrize("share", [0.003, 0.05])
@pytest.mark.parametrize("filler", ["zeros", "random"])
@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.m4a", "a.mka", "a.mp3", "a.aac"])
def test_damage_in_the_middle_is_counted_and_keeps_time(intact, tmp_path, name, filler, share):
    content = bytearray((intact / name).read_bytes())
    size = round(len(content) * share)
    content[len(content) // 2 : len(content) // 2 + size] = (
        bytes(size) if filler == "zeros" else np.random.default_rng(1).bytes(size)
    )
    (tmp_path / name).write_bytes(content)
    whole, (samples, _, facts) = decode(intact / name)[0], decode(tmp_path / name)
    assert facts["decode_errors"] > 0
    # A bare run of frames has no clock, so the lost time is estimated from the lost bytes.
    allowed = 1100 if name in ("a.mp3", "a.aac") else 0
    assert abs(lag(samples[400000:470000], whole[400000:470000])) <= allowed
    assert abs(len(samples) - len(whole)) <= allowed
    np.testing.assert_array_equal(samples[:200000], whole[:200000])


@pytest.mark.parametrize("step_ms", [-700, 700])
def test_one_wrong_timestamp_does_not_shift_what_follows(intact, tmp_path, step_ms):
    with av.open(str(intact / "a.mka")) as container:
        packet = list(container.demux())[100]
    content = bytearray((intact / "a.mka").read_bytes())
    offset = packet.pos + 1  # A Matroska block is its track, then its time within the cluster.
    struct.pack_into(">h", content, offset, struct.unpack_from(">h", content, offset)[0] + step_ms)
    (tmp_path / "a.mka").write_bytes(content)
    samples, _, facts = decode(tmp_path / "a.mka")
    np.testing.assert_array_equal(samples[300000:], decode(intact / "a.mka")[0][300000:])
    assert (facts["decode_errors"] > 0) == (step_ms > 0)


def test_chained_ogg_streams_follow_each_other(intact, tmp_path):
    soundfile.write(tmp_path / "more.ogg", SOUND[:48000], 16000)
    (tmp_path / "a.ogg").write_bytes((intact / "a.ogg").read_bytes() + (tmp_path / "more.ogg").read_bytes())
    samples = decode(tmp_path / "a.ogg")[0]
    assert len(samples) / 16000 == pytest.approx(33, abs=0.1)
    assert samples[-48000:].std() == pytest.approx(SOUND[:48000].std(), rel=0.1)


def test_spans_of_a_damaged_flac_equal_the_whole(intact, tmp_path):
    content = bytearray((intact / "a.flac").read_bytes())
    content[len(content) * 4 // 10 : len(content) * 7 // 10] = bytes(len(content) * 7 // 10 - len(content) * 4 // 10)
    (tmp_path / "a.flac").write_bytes(content)
    whole = decode(tmp_path / "a.flac")[0]
    assert len(whole) == len(SOUND)
    for start in range(0, len(SOUND), 60000):
        with open_audio(Location.parse(tmp_path / "a.flac")) as audio:
            np.testing.assert_array_equal(span(audio, 16000, start, start + 60000), whole[start : start + 60000])


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.m4a", "a.aiff"])
def test_a_file_cut_short_gives_what_exists_and_shows_the_shortfall(intact, tmp_path, name):
    content = (intact / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    samples, info, _ = decode(tmp_path / name)
    assert len(samples) / 16000 == pytest.approx(15, abs=0.5)
    assert info.claimed_duration_s == pytest.approx(30, abs=0.1)
    assert not info.seekable or info.duration_s == len(samples) / 16000
    np.testing.assert_array_equal(samples[:200000], decode(intact / name)[0][:200000])


@pytest.mark.parametrize("stated", [0, 16000, 320000])
def test_a_flac_with_a_wrong_length_gives_all_the_audio(intact, tmp_path, stated):
    content = bytearray((intact / "a.flac").read_bytes())
    content[22:26] = stated.to_bytes(4, "big")
    (tmp_path / "a.flac").write_bytes(content)
    samples, info, _ = decode(tmp_path / "a.flac")
    assert (len(samples), info.seekable) == (len(SOUND), False)


@pytest.mark.parametrize("frames", [0, 8000])
def test_an_aiff_with_stale_sizes_is_refused_not_shortened(intact, tmp_path, frames):
    content = bytearray((intact / "a.aiff").read_bytes())
    struct.pack_into(">I", content, content.index(b"COMM") + 10, frames)
    struct.pack_into(">I", content, content.index(b"SSND") + 4, 2 * frames + 8)
    (tmp_path / "a.aiff").write_bytes(content)
    with pytest.raises(AudioError, match="header"):
        decode(tmp_path / "a.aiff")


def test_a_large_tag_after_an_aiff_is_no_stale_size(intact, tmp_path):
    (tmp_path / "a.aiff").write_bytes((intact / "a.aiff").read_bytes() + b"ID3 \0\2\0\0" + bytes(1 << 17))
    np.testing.assert_array_equal(decode(tmp_path / "a.aiff")[0], decode(intact / "a.aiff")[0])


@pytest.mark.parametrize("damaged", [False, True])
def test_a_flac_without_its_first_frames(intact, tmp_path, damaged):
    """An excerpt starts at zero, as in an editor. Where the beginning is damaged, the rest keeps its time."""
    with av.open(str(intact / "a.flac")) as container:
        packets = list(container.demux())
    content, first, kept = (intact / "a.flac").read_bytes(), packets[0], packets[40]
    (tmp_path / "a.flac").write_bytes(
        content[: first.pos] + bytes(damaged * (kept.pos - first.pos)) + content[kept.pos :]
    )
    samples, _, facts = decode(tmp_path / "a.flac")
    np.testing.assert_array_equal(samples[damaged * kept.pts :], decode(intact / "a.flac")[0][kept.pts :])
    assert facts["decode_errors"] == damaged


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.m4a", "a.mka", "a.mp3", "a.aac", "a.aiff", "a.w64"])
@settings(derandomize=True, deadline=None, max_examples=25)
@given(changes=st.dictionaries(st.integers(0, 99) | st.integers(0, 19999), st.integers(0, 255), min_size=1))
def test_any_damage_gives_finite_audio_or_an_audio_error(intact, name, changes):
    content = bytearray((intact / name).read_bytes()[:20000])
    for offset, value in changes.items():
        content[offset] = value
    (intact / "damaged").write_bytes(content)
    with suppress(AudioError):
        assert np.isfinite(decode(intact / "damaged")[0]).all()


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{other}\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "playlist"],
)
def test_a_file_that_names_other_files_is_not_followed(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    other = float_wav(tmp_path / "other.wav", bursts(1))
    (tmp_path / "list.mp3").write_text(text.format(other=other))
    with pytest.raises(AudioError, match="not audio"):
        decode(tmp_path / "list.mp3")


@needs_data
@pytest.mark.parametrize(
    ("name", "duration_s"),
    [
        ("android-amr.3gp", 6.9),
        ("bwf-24bit.WAV", 1.001),
        ("iphone-adpcm.caf", 7),
        ("phone-aac-named.mp3", 13.003),
        ("protools.wav", 1),
        ("sample.m4a", 10.217),
        ("sample.ogg", 6.104),
    ],
)
def test_files_of_real_recorders(name, duration_s):
    samples, info, facts = decode(DATA / "formats/audio" / name)
    assert len(samples) / 16000 == pytest.approx(duration_s, abs=0.001)
    assert (facts["decode_errors"], info.header_repaired) == (0, False)
