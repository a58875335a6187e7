"""The frame-by-frame analysis of one segment, which all of its units share."""

import math
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from cryproc.features.base import Floats
from cryproc.features.boersma import Candidates, best_path, find_candidates, raise_subharmonics
from cryproc.measures.definitions import HIGH_REGISTER_HZ, HOP_S, RATE_HZ
from cryproc.settings.measures import MeasureSettings
from cryproc.timeline import to_frame

HOP = round(RATE_HZ * HOP_S)
PAD_FRAMES = 4
"""Zeros around the audio: more than the longest window or lag reaches beyond a frame."""
_LEAD_IN_FRAMES = 4
"""The path starts and ends this far outside the segment, so that its edges depend less on where it was cut."""
_SILENCE_THRESHOLD = 0.035
"""A little over Praat's, because the reference is the loudest cry nearby and not the loudest sample of a file."""
_RUMBLE_HZ = 40
_NEARBY_FRAMES = 100


@dataclass(frozen=True)
class Track:
    """Audio on the recording's frame grid, and the pitch of the segment within it.

    Frame indices count from the start of `samples`, which is frame `origin` of the recording.
    """

    samples: Floats
    """Free of rumble, divided by `scale` and padded; shape (frames * HOP,)."""
    scale: float
    origin: int
    recorded: slice
    """The frames that lie wholly in the audio received."""
    segment: slice
    level: Floats
    """Mean square of each frame's own samples, shape (frames,)."""
    f0_hz: Floats
    """0 where unvoiced and outside the segment, shape (frames,)."""
    loud: NDArray[np.bool_]
    """Frames of the segment that are not silent beside the voiced frames near them, shape (frames,)."""
    power: Floats
    """The power spectrum of each frame of the segment over its `power_scale`, shape (segment frames, bins)."""
    power_scale: Floats

    def frames(self, start_s: float, end_s: float) -> slice:
        """The segment's frames between two times of the recording."""
        return _frames_within(start_s, end_s, self.origin, self.segment)


def track_segment(
    samples: Floats, *, offset_s: float, segment: tuple[float, float], settings: MeasureSettings
) -> Track:
    """Analyse `segment` in audio that starts at `offset_s`; all times are the recording's."""
    first_frame, lead = divmod(round(offset_s * RATE_HZ), HOP)
    origin, start = first_frame - PAD_FRAMES, PAD_FRAMES * HOP + lead
    stop = start + len(samples)
    padded = np.zeros((-(-stop // HOP) + PAD_FRAMES) * HOP, np.float32)
    scale = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if scale > 0:
        _remove_rumble(np.require(samples, np.float32, ("C", "W")), 1 / scale, padded[start:stop])
    hops = padded.reshape(-1, HOP)
    audio = slice(PAD_FRAMES, len(hops) - PAD_FRAMES)
    frames = _frames_within(*segment, origin, audio)
    first, last = max(frames.start - _LEAD_IN_FRAMES, audio.start), min(frames.stop + _LEAD_IN_FRAMES, audio.stop)
    chosen = windows(padded, settings)[first - PAD_FRAMES : last - PAD_FRAMES]
    found = find_candidates(chosen, rate_hz=RATE_HZ, min_hz=settings.f0_min_hz, max_hz=settings.f0_max_hz)
    path_hz, loudness = _follow_pitch(found, settings)

    inner = slice(frames.start - first, frames.stop - first)
    f0_hz, loud = np.zeros(len(hops), np.float32), np.zeros(len(hops), np.bool_)
    f0_hz[frames], loud[frames] = path_hz[inner], loudness[inner] > _SILENCE_THRESHOLD
    return Track(
        samples=padded,
        scale=scale,
        origin=origin,
        recorded=slice(-(-start // HOP), stop // HOP),
        segment=frames,
        level=np.vecdot(hops, hops) / HOP,
        f0_hz=f0_hz,
        loud=loud,
        power=found.power[inner],
        power_scale=found.peak[inner] ** 2,
    )


def _follow_pitch(found: Candidates, settings: MeasureSettings) -> tuple[Floats, Floats]:
    """Each frame's F0, and its peak over that of the loudest periodic frame nearby."""
    # A slammed door is louder than any cry, but aperiodic, so it must not set the level of silence.
    reference = nearby_maximum(found.peak * (found.strength[:, 0] > settings.voicing_threshold), seconds=3)
    loudness = np.divide(found.peak, np.maximum(reference, 1e-7), dtype=np.float32)
    path_hz = best_path(
        found.f0_hz,
        found.strength,
        loudness,
        hop_s=HOP_S,
        max_hz=settings.f0_max_hz,
        voicing_threshold=settings.voicing_threshold,
        silence_threshold=_SILENCE_THRESHOLD,
    )
    return raise_subharmonics(path_hz, found.f0_hz, found.strength, hop_s=HOP_S, above_hz=HIGH_REGISTER_HZ), loudness


def windows(padded: Floats, settings: MeasureSettings) -> Floats:
    """A view of `Track.samples` whose row `i` is the analysis window centred on the start of frame `i + PAD_FRAMES`."""
    length = 2 * (int(1.5 * RATE_HZ / settings.f0_min_hz) - 1)  # Three periods, rounded as Praat rounds them.
    count, size = len(padded) // HOP - 2 * PAD_FRAMES, padded.itemsize
    return np.ndarray((count, length), np.float32, padded, (PAD_FRAMES * HOP - length // 2) * size, (HOP * size, size))


def nearby_maximum(values: Floats, *, seconds: int) -> Floats:
    """For each frame, the largest value in its second of the segment and in the `seconds` on either side."""
    peaks = np.maximum.reduceat(values, np.arange(0, len(values), _NEARBY_FRAMES)).tolist()
    nearby = [max(peaks[max(block - seconds, 0) : block + seconds + 1]) for block in range(len(peaks))]
    return np.array(nearby, np.float32).repeat(_NEARBY_FRAMES)[: len(values)]


def _frames_within(start_s: float, end_s: float, origin: int, limits: slice) -> slice:
    start, stop = (min(max(to_frame(time_s, HOP_S) - origin, limits.start), limits.stop) for time_s in (start_s, end_s))
    return slice(start, max(start, stop))


@numba.njit(cache=True, fastmath={"contract"}, nogil=True)
def _remove_rumble(samples: Floats, gain: float, out: Floats) -> None:
    """A second-order Butterworth high-pass filter. An offset or rumble would make every lag look periodic."""
    warped = math.tan(math.pi * _RUMBLE_HZ / RATE_HZ)
    norm = 1 / (1 + math.sqrt(2) * warped + warped**2)
    a1, a2 = 2 * (warped**2 - 1) * norm, (1 - math.sqrt(2) * warped + warped**2) * norm
    x1 = x2 = samples[0] * gain
    y1 = y2 = 0.0
    for j in range(len(samples)):
        x = samples[j] * gain
        # The tiny offset, and the zero that replaces it, keep the decay into digital silence out of slow subnormals.
        y = (norm * (x - 2 * x1 + x2) + 1e-30 - a2 * y2) - a1 * y1
        out[j] = y if abs(y) > 1e-9 else 0.0
        x1, x2, y1, y2 = x, x1, y, y1
