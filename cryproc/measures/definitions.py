"""Every measure of a cry unit, declared once. The stored tables and the data dictionary are generated from these."""

from dataclasses import dataclass

RATE_HZ = 16000
HOP_S = 0.01
"""The step of F0 contours. Value `i` of a recording comes from a window centred on `i * HOP_S`."""
CONTEXT_S = 0.5
"""Audio wanted on either side of a segment, for the noise level."""

PHONATION_HZ = (250, 700)
HYPERPHONATION_HZ = 1000
HIGH_REGISTER_HZ = 800
"""Above this lies a voice that has leapt out of ordinary phonation."""
SPECTRUM_TOP_HZ = 4000
"""Spectral measures stop where telephone audio does, so that they compare across recorders."""
EDGE_FRAMES = 3
MELODIES = ("flat", "rising", "falling", "rising-falling", "falling-rising", "complex")


@dataclass(frozen=True)
class Measure:
    """One column of the table of cry units. Where it is undefined a number is NaN and a text is empty."""

    name: str
    units: str
    meaning: str
    dtype: type = float


_SHARE = "Share of the unit's sounding time"
_EDGE = f"{EDGE_FRAMES * HOP_S * 1000:.0f} ms"

MEASURES: tuple[Measure, ...] = (
    Measure("f0_mean_hz", "Hz", "Mean fundamental frequency (F0) of the voiced frames, octave errors left out."),
    Measure("f0_median_hz", "Hz", "Median F0 of all voiced frames."),
    Measure("f0_min_hz", "Hz", "Lowest F0 after a running median of five frames, octave errors left out."),
    Measure("f0_max_hz", "Hz", "Highest F0 after a running median of five frames, octave errors left out."),
    Measure("f0_range_hz", "Hz", "Highest less lowest F0."),
    Measure("f0_sd_hz", "Hz", "Variability of F0: its standard deviation, octave errors left out."),
    Measure("f0_onset_hz", "Hz", f"Median F0 of the first {_EDGE} of voicing, octave errors left out."),
    Measure("f0_offset_hz", "Hz", f"Median F0 of the last {_EDGE} of voicing, octave errors left out."),
    Measure("phonation_share", "1", f"{_SHARE} with F0 from {PHONATION_HZ[0]} to {PHONATION_HZ[1]} Hz."),
    Measure("hyperphonation_share", "1", f"{_SHARE} with F0 of {HYPERPHONATION_HZ} Hz or more."),
    Measure("dysphonation_share", "1", f"{_SHARE} that is aperiodic and well above the noise."),
    Measure("melody", "", f"Shape of the F0 contour: {', '.join(MELODIES)}.", str),
    Measure("melody_arcs", "1", "Number of arcs in the melody, each a rise followed by a fall."),
    Measure("intensity_db", "dBFS", "Mean power; a full-scale sine is -3. Not a calibrated sound level."),
    Measure("spectral_centroid_hz", "Hz", f"Power-weighted mean frequency under {SPECTRUM_TOP_HZ} Hz, noise removed."),
    Measure("hnr_db", "dB", "Harmonics-to-noise ratio: Praat's cross-correlation harmonicity, mean of voiced frames."),
    Measure("jitter_percent", "%", "Praat's local jitter: mean change from period to period, over the mean period."),
    Measure("shimmer_percent", "%", "Praat's local shimmer: mean change from pulse to pulse, over the mean amplitude."),
    Measure("f1_hz", "Hz", "First formant of the voiced frames, where harmonics and noise allow an estimate."),
    Measure("f2_hz", "Hz", "Second formant, where the first is known and the recording's band holds it."),
    Measure("snr_db", "dB", "The unit's power less the noise, over the noise in the pauses and around the segment."),
)
