"""Small audio files, built byte by byte or with PyAV."""

import struct

import av
import numpy as np

from cryproc.io.audio import open_audio
from cryproc.io.location import Location


def bursts(duration_s, rate_hz=16000):
    """A gliding tone that sounds for 0.3 s of every 0.7 s, so that no shift maps it onto itself."""
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    envelope = np.sin(np.pi * np.minimum(time_s % 0.7 / 0.3, 1)) ** 2
    return 0.4 * envelope * np.sin(2 * np.pi * (400 * time_s + 7 * time_s**2))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, shape)


def pcm16(samples):
    return np.rint(samples * 32768).astype("<i2").tobytes()


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def wav_header(stated, *, rate_hz=16000, channels=1, bits=16, tag=1, rf64=False, before=b""):
    """Everything up to the first sample, with `stated` as the size of the audio."""
    frame = channels * bits // 8
    form = chunk(b"fmt ", struct.pack("<HHIIHH", tag, channels, rate_hz, rate_hz * frame, frame, bits))
    if rf64:
        sizes = chunk(b"ds64", struct.pack("<QQQI", stated, stated, stated // frame, 0))
        return b"RF64\xff\xff\xff\xffWAVE" + sizes + form + before + b"data\xff\xff\xff\xff"
    total = struct.pack("<I", (stated + 36 + len(before)) % 2**32)
    return b"RIFF" + total + b"WAVE" + form + before + b"data" + struct.pack("<I", stated % 2**32)


def float_wav(path, samples, rate_hz=16000):
    data = samples.astype("<f4").tobytes()
    channels = samples.size // len(samples)
    path.write_bytes(wav_header(len(data), rate_hz=rate_hz, channels=channels, bits=32, tag=3) + data)
    return path


def encode(path, samples, codec, *, rate_hz=16000, form=None, bit_rate=None, muxer=None, encoder=None, video=False):
    samples = samples.reshape(len(samples), -1)
    layout = {1: "mono", 2: "stereo", 8: "7.1"}[samples.shape[1]]
    with av.open(str(path), "w", format=form, container_options=muxer or {}) as container:
        if video:
            pictures = container.add_stream("mpeg4", rate=5, width=32, height=32)
        stream = container.add_stream(codec, rate=rate_hz, layout=layout, options=encoder or {})
        if bit_rate:
            stream.bit_rate = bit_rate
        if video:
            for _ in range(5):
                container.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
            container.mux(pictures.encode(None))
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32).reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.pts = rate_hz, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def span(audio, rate_hz=16000, start=0, stop=None):
    return np.concatenate([np.empty(0, np.float32), *audio.blocks(rate_hz, start, stop)])


def decode(address, rate_hz=16000):
    """The samples, the header and the quality facts of a whole file."""
    with open_audio(Location.parse(address)) as audio:
        return span(audio, rate_hz), audio.info, audio.quality.facts()


def lag(samples, reference):
    """By how many samples `samples` is late."""
    size = 2 * max(len(samples), len(reference))
    peak = int(np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(reference, size).conj()).argmax())
    return peak if peak < size // 2 else peak - size
