"""A span equals the same samples of the whole, on a disk and on S3."""

import io
import tracemalloc
from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.io.audio import Quality, open_audio
from cryproc.io.location import Location
from cryproc.io.read_ahead import ReadAhead
from tests.io.sounds import bursts, decode, encode, float_wav, noise, span, wav_header

NAMES = ["8000.wav", "11025.wav", "16000.wav", "44100.wav", "96000.wav", "44100.flac", "16000.aiff", "22050.mp3"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Stereo whose second channel is inverted at times, and the whole of each file decoded."""
    folder = tmp_path_factory.mktemp("spans")
    for name in NAMES:
        rate_hz = int(name.split(".")[0])
        sound = bursts(13, rate_hz) + noise(13 * rate_hz) / 10
        stereo = np.stack([sound, sound * np.cos(np.arange(len(sound)) / rate_hz * 3)], axis=1)
        if name.endswith("mp3"):
            encode(folder / name, stereo, "libmp3lame", rate_hz=rate_hz)
        else:
            soundfile.write(folder / name, stereo, rate_hz, "PCM_24")
    return {name: (Location.parse(folder / name), decode(folder / name)[0]) for name in NAMES}


@pytest.mark.parametrize("name", NAMES)
@settings(derandomize=True, deadline=None, max_examples=10)
@given(spans=st.lists(st.tuples(st.integers(0, 14 * 16000), st.integers(0, 20000)), min_size=1, max_size=4))
def test_any_spans_in_any_order_equal_the_whole(files, name, spans):
    location, whole = files[name]
    with open_audio(location) as audio:
        for start, length in spans:
            np.testing.assert_allclose(span(audio, 16000, start, start + length), whole[start:][:length], atol=2e-6)


@pytest.mark.parametrize("name", NAMES)
def test_the_quality_of_spans_adds_up_to_that_of_the_whole(files, name):
    total = Quality()
    for start, stop in pairwise([0, 777, 64000, 190001, None]):
        with open_audio(files[name][0]) as audio:
            span(audio, 16000, start, stop)
            total += audio.quality
    with open_audio(files[name][0]) as audio:
        span(audio)
    assert asdict(total) == pytest.approx(asdict(audio.quality))
    assert total.frames == 13 * audio.info.rate_hz


@pytest.mark.parametrize("rate_hz", [8000, 16000, 22050, 44100, 47999, 48000, 96000])
def test_every_rate_gives_the_same_sound_as_soxr_in_one_piece(tmp_path, rate_hz):
    sound = bursts(6, rate_hz).astype(np.float32)
    samples = decode(float_wav(tmp_path / "a.wav", sound, rate_hz))[0]
    np.testing.assert_allclose(samples, soxr.resample(sound, rate_hz, 16000), atol=1e-6)
    np.testing.assert_allclose(samples[:-200], bursts(6)[:-200], atol=1e-3)


class Watched(io.FileIO):
    """Counts the bytes read, and fails once `limit` of them have been."""

    fetched = 0
    limit = float("inf")

    def read(self, count=-1):
        if self.fetched >= self.limit:
            raise ConnectionResetError("the store went away")
        data = super().read(count)
        self.fetched += len(data)
        return data

    def readinto(self, buffer):
        data = self.read(len(buffer))
        memoryview(buffer)[: len(data)] = data
        return len(data)


@pytest.mark.parametrize("share", [0, 0.01, 0.5])
@pytest.mark.parametrize("name", ["44100.wav", "44100.flac", "16000.aiff", "22050.mp3"])
def test_a_storage_error_is_not_taken_for_a_short_or_broken_file(files, monkeypatch, name, share):
    location = files[name][0]
    file = Watched(location.path)
    file.limit = share * location.stat().size
    monkeypatch.setattr(Location, "open", lambda _: file)
    with pytest.raises(ConnectionResetError, match="went away"):
        decode(location.path)


def test_spans_in_order_decode_an_mp3_once(files, monkeypatch):
    location, whole = files["22050.mp3"]
    file = Watched(location.path)
    monkeypatch.setattr(Location, "open", lambda _: file)
    with open_audio(location) as audio:
        parts = [span(audio, 16000, start, start + 8000) for start in range(0, len(whole), 8000)]
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=2e-6)
    assert file.fetched < 2 * location.stat().size


def test_memory_does_not_grow_with_length(tmp_path):
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(wav_header(0, rate_hz=48000, channels=2, bits=24))
        file.truncate(600 * 48000 * 6 + 44)
    with open_audio(Location.parse(tmp_path / "a.wav")) as audio:
        span(audio, 16000, 0, 100)
        tracemalloc.start()
        count = sum(map(len, audio.blocks(16000)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert count == 600 * 16000
    assert peak < 10e6


@settings(derandomize=True, deadline=None, max_examples=50)
@given(reads=st.lists(st.tuples(st.none() | st.integers(0, 1_100_000), st.integers(-1, 400_000)), max_size=8))
def test_reading_ahead_changes_no_byte(reads):
    content = np.random.default_rng(0).bytes(1_000_000)
    plain, ahead = io.BytesIO(content), ReadAhead(lambda start, stop: content[start:stop], len(content))
    for offset, count in reads:
        if offset is not None:
            plain.seek(offset)
            ahead.seek(offset)
        assert ahead.read(count) == plain.read(count)
        assert ahead.tell() == plain.tell()


@pytest.mark.parametrize("name", ["96000.wav", "44100.flac", "22050.mp3"])
def test_s3_equals_the_disk(files, s3, name):
    local, whole = files[name]
    remote = Location.parse(s3) / f"baby 1 (ä) [2].{name}"
    remote.fs.pipe_file(remote.path, local.read())
    np.testing.assert_array_equal(decode(remote.url)[0], whole)


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_span_on_s3_fetches_little_more_than_it_needs(tmp_path, s3, monkeypatch, name):
    from s3fs import S3File

    soundfile.write(tmp_path / name, noise(600 * 16000), 16000)
    remote = Location.parse(s3) / name
    remote.fs.put_file(str(tmp_path / name), remote.path)
    sizes = []
    fetch = S3File._fetch_range
    monkeypatch.setattr(S3File, "_fetch_range", lambda file, a, b: sizes.append(b - a) or fetch(file, a, b))
    with open_audio(remote) as audio:
        assert len(span(audio, 16000, 300 * 16000, 310 * 16000)) == 160000
    assert 0 < sum(sizes) < (1.1e6 if name == "a.wav" else 5e6)
