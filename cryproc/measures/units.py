"""Measure one detected segment and each cry unit in it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cryproc.features.base import Floats
from cryproc.measures.definitions import HOP_S, HYPERPHONATION_HZ, MEASURES, PHONATION_HZ
from cryproc.measures.expirations import find_expirations
from cryproc.measures.melody import FEWEST_VOICED_FRAMES, describe_contour, median
from cryproc.measures.noise import CLEAR_OF_NOISE, Noise, measure_noise
from cryproc.measures.spectrum import centroid_hz, formants
from cryproc.measures.track import Track, track_segment
from cryproc.measures.voice import voice_quality
from cryproc.settings.measures import MeasureSettings

_UNDEFINED = {measure.name: "" if measure.dtype is str else math.nan for measure in MEASURES}
_CENTROID_SNR_DB = 0
_FORMANT_SNR_DB = 15
_FEWEST_FORMANT_FRAMES = 10


class Contour(NamedTuple):
    """F0 under a segment, NaN where unvoiced. Value `i` is the F0 at `start_s + i * hop_s`."""

    start_s: float
    hop_s: float
    f0_hz: Floats


class Measured(NamedTuple):
    """A segment's median F0, its units (`start_s`, `end_s` and every name in `MEASURES`) and its contour."""

    f0_median_hz: float
    units: list[dict[str, Any]]
    contour: Contour


def measure_stretch(
    samples: Floats,
    *,
    offset_s: float,
    segment: tuple[float, float],
    units: Sequence[tuple[float, float]] | None,
    settings: MeasureSettings,
) -> Measured:
    """Measure `segment` in finite mono `samples` at `RATE_HZ`, which start at `offset_s` in their recording.

    The samples should reach `CONTEXT_S` beyond the segment where the recording does. `units` are the expirations
    in the segment; with None they are found from level and voicing. All times are the recording's, in seconds.

    >>> tone = np.sin(2 * np.pi * 440 / 16000 * np.arange(8000, dtype=np.float32))
    >>> measured = measure_stretch(tone, offset_s=7, segment=(7, 7.5), units=None, settings=MeasureSettings())
    >>> round(measured.f0_median_hz), [unit["melody"] for unit in measured.units]
    (440, ['flat'])
    """
    track = track_segment(samples, offset_s=offset_s, segment=segment, settings=settings)
    if units is None:
        spans = find_expirations(track)
        units = [
            (max((track.origin + span.start) * HOP_S, segment[0]), min((track.origin + span.stop) * HOP_S, segment[1]))
            for span in spans
        ]
    else:
        spans = [track.frames(*unit) for unit in units]
    noise = measure_noise(track, spans, settings)
    rows = [
        {"start_s": start_s, "end_s": end_s, **_UNDEFINED, **_measure_unit(track, span, noise, settings)}
        for (start_s, end_s), span in zip(units, spans, strict=True)
    ]
    f0_hz = track.f0_hz[track.segment]
    voiced = f0_hz > 0
    contour = Contour((track.origin + track.segment.start) * HOP_S, HOP_S, np.where(voiced, f0_hz, np.float32("nan")))
    return Measured(median(f0_hz[voiced]), rows, contour)


def _measure_unit(track: Track, unit: slice, noise: Noise, settings: MeasureSettings) -> dict[str, Any]:
    """The measures that are defined for the frames of `unit`."""
    levels, f0_hz = track.level[unit], track.f0_hz[unit]
    level = float(levels.sum()) / max(len(levels), 1)
    if level == 0:
        return {}
    measures: dict[str, Any] = {"intensity_db": 10 * math.log10(level) + 20 * math.log10(track.scale)}
    snr_db = math.inf
    if noise.level:
        snr_db = 10 * math.log10(level / noise.level - 1) if level > noise.level else -math.inf
    if math.isfinite(snr_db):
        measures["snr_db"] = snr_db

    voiced = f0_hz > 0
    voiced_hz = f0_hz[voiced]
    sounding = np.count_nonzero(voiced | (track.loud[unit] & (levels > CLEAR_OF_NOISE * noise.level)))
    if sounding:
        phonated = (voiced_hz >= PHONATION_HZ[0]) & (voiced_hz <= PHONATION_HZ[1])
        measures["phonation_share"] = np.count_nonzero(phonated) / sounding
        measures["hyperphonation_share"] = np.count_nonzero(voiced_hz >= HYPERPHONATION_HZ) / sounding
        measures["dysphonation_share"] = 1 - len(voiced_hz) / sounding
    if len(voiced_hz) >= FEWEST_VOICED_FRAMES:
        measures |= describe_contour(voiced_hz, melody_semitones=settings.melody_semitones)
        measures |= voice_quality(track.samples, track.f0_hz, unit)

    rows = slice(unit.start - track.segment.start, unit.stop - track.segment.start)
    power, weights = track.power[rows], track.power_scale[rows]
    if snr_db >= _CENTROID_SNR_DB:
        measures["spectral_centroid_hz"] = centroid_hz(weights @ power / len(weights) - noise.spectrum)
    if snr_db >= _FORMANT_SNR_DB and len(voiced_hz) >= _FEWEST_FORMANT_FRAMES:
        voiced_power = np.maximum((weights * voiced) @ power / len(voiced_hz) - noise.spectrum, 0)
        measures |= formants(voiced_power, f0_hz=measures["f0_median_hz"])
    return measures
