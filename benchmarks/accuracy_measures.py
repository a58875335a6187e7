"""Compare the cry measures with Praat's on real cries, and with the truth on synthetic ones.

python benchmarks/accuracy_measures.py DATA [--split dev]

DATA holds `cries/<split>/*.flac` with `.lab` cry intervals, and `phases/<split>/*.txt` with `exp_cry` intervals for
some of the same clips.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
import soundfile
import soxr
from parselmouth.praat import call

from cryproc.features.base import Floats
from cryproc.measures.definitions import CONTEXT_S, HOP_S, RATE_HZ
from cryproc.measures.units import Measured, measure_stretch
from cryproc.settings.measures import MeasureSettings
from cryproc.synth.cry import Infant, expiration
from cryproc.synth.room import at_level, reverberate, ventilation

Span = tuple[float, float]

SETTINGS = MeasureSettings()
OWN_BAND = (SETTINGS.f0_min_hz, SETTINGS.f0_max_hz)
BANDS = [OWN_BAND, (150, 1000), (200, 2000), (100, 2000), (75, 2000)]
PERIOD_LIMITS = (0.0001, 0.02, 1.3)
SHIFT_S = 0.005


def measure(samples: Floats, segment: Span, units: list[Span] | None) -> Measured:
    start = max(round((segment[0] - CONTEXT_S) * RATE_HZ), 0)
    stretch = samples[start : round((segment[1] + CONTEXT_S) * RATE_HZ)]
    return measure_stretch(stretch, offset_s=start / RATE_HZ, segment=segment, units=units, settings=SETTINGS)


def spans(path: Path, label: str) -> list[Span]:
    rows = [line.split() for line in path.read_text().splitlines()]
    return [(float(start), float(end)) for start, end, name in rows if name == label]


def pitch_of(sound: parselmouth.Sound, band: Span) -> parselmouth.Pitch:
    return sound.to_pitch_ac(HOP_S, band[0], pitch_ceiling=band[1])


def median_hz(pitch: parselmouth.Pitch, unit: Span) -> float:
    """Praat's median F0 of a voiced unit: one with ten or more voiced frames, which fill half of it or more."""
    f0_hz = pitch.selected_array["frequency"][(pitch.xs() >= unit[0] - 1e-6) & (pitch.xs() < unit[1] - 1e-6)]
    voiced = f0_hz[f0_hz > 0]
    return float(np.median(voiced)) if len(voiced) >= max(10, len(f0_hz) / 2) else np.nan


def compare_clip(path: Path, labelled: list[Span] | None) -> list[dict[str, float]]:
    """Our measures and Praat's for the `labelled` units of a clip, or for those found in its cry intervals."""
    original, rate_hz = soundfile.read(path, dtype="float32")
    samples, sound = soxr.resample(original, rate_hz, RATE_HZ), parselmouth.Sound(original.astype(float), rate_hz)
    pitches = {f"{band[0]:g}-{band[1]:g} Hz": pitch_of(sound, band) for band in BANDS}
    own = next(iter(pitches.values()))
    shifted = sound.extract_part(SHIFT_S, sound.xmax - SHIFT_S, preserve_times=True)
    pitches["frames 5 ms later"] = pitch_of(shifted, OWN_BAND)
    points, harmonicity = call([sound, own], "To PointProcess (cc)"), sound.to_harmonicity_cc()
    rows = []
    for segment in spans(path.with_suffix(".lab"), "cry") if labelled is None else labelled:
        for row in measure(samples, segment, None if labelled is None else [segment]).units:
            unit = row["start_s"], row["end_s"]
            row |= {f"F0 {name}": median_hz(pitch, unit) for name, pitch in pitches.items()}
            row["F0 unit cut out"] = median_hz(pitch_of(sound.extract_part(*unit, preserve_times=True), OWN_BAND), unit)
            row["praat hnr_db"] = call(harmonicity, "Get mean", *unit)
            row["praat jitter_percent"] = 100 * call(points, "Get jitter (local)", *unit, *PERIOD_LIMITS)
            row["praat shimmer_percent"] = 100 * call(
                [sound, points], "Get shimmer (local)", *unit, *PERIOD_LIMITS, 1.6
            )
            rows.append(row)
    return rows


def against_praat(title: str, clips: dict[Path, list[Span] | None]) -> None:
    table = pd.DataFrame([row for clip, units in clips.items() for row in compare_clip(clip, units)])
    references = [name for name in table if name.startswith("F0 ")]
    print(f"{title}: {len(table)} units in {len(clips)} clips. Median F0 within 2%:")
    for name in references:
        voiced = table[table[name].notna()]
        ours, praat = (
            ((voiced[own] / voiced[name] - 1).abs() <= 0.02).mean() for own in ("f0_median_hz", references[0])
        )
        print(f"  {name:22} {len(voiced)} voiced units; cryproc {ours:.1%}; Praat at cryproc's settings {praat:.1%}")
    voiced = table[table[references[0]].notna()]
    for name in ("hnr_db", "jitter_percent", "shimmer_percent"):
        ours, praat = voiced[name], voiced[f"praat {name}"]
        print(
            f"{name}: medians {ours.median():.2f} and {praat.median():.2f} (Praat); median absolute difference "
            f"{(ours - praat).abs().median():.2f}; rank correlation {ours.corr(praat, method='spearman'):.3f}"
        )
    print(f"F1 given for {table.f1_hz.notna().mean():.0%} of units, F2 for {table.f2_hz.notna().mean():.0%}")


def against_labelled_units(clips: dict[Path, list[Span]]) -> None:
    """How many of the units found from level and voicing overlap a labelled expiration by 70% of their union."""
    matched = found_count = labelled_count = 0
    for clip, labelled in clips.items():
        samples = soxr.resample(*soundfile.read(clip, dtype="float32"), RATE_HZ)
        units = [unit for cry in spans(clip.with_suffix(".lab"), "cry") for unit in measure(samples, cry, None).units]
        found = [(unit["start_s"], unit["end_s"]) for unit in units]
        matched += sum(min(b, d) - max(a, c) >= 0.7 * (max(b, d) - min(a, c)) for a, b in found for c, d in labelled)
        found_count, labelled_count = found_count + len(found), labelled_count + len(labelled)
    print(f"Units: {found_count} found, {labelled_count} labelled, {matched} matched")


def against_truth(
    name: str, *, f0_hz: Span, hoarseness: float, reverb_s: float, snr_db: float, count: int = 100
) -> None:
    rng, errors = np.random.default_rng(0), []
    for _ in range(count):
        drawn = Infant.draw(rng)
        infant = Infant(rng.uniform(*f0_hz), drawn.formants_hz, hoarseness=hoarseness)
        cry = expiration(rng, infant, duration_s=1, rate_hz=RATE_HZ)
        samples = np.pad(at_level(cry.samples, 0, rate_hz=RATE_HZ), round(CONTEXT_S * RATE_HZ))
        samples = reverberate(rng, samples, reverb_s=reverb_s, rate_hz=RATE_HZ)
        samples += 10 ** (-snr_db / 20) * ventilation(rng, len(samples), rate_hz=RATE_HZ)
        span = (CONTEXT_S, CONTEXT_S + 1)
        unit = measure(samples, span, [span]).units[0]
        truth = {"f0_median_hz": np.median(cry.f0_hz), "f0_mean_hz": cry.f0_hz.mean(), "f0_max_hz": cry.f0_hz.max()}
        truth |= {"f1_hz": infant.formants_hz[0], "f2_hz": infant.formants_hz[1]}
        errors.append({key: abs(unit[key] / value - 1) for key, value in truth.items()})
    table, limits = pd.DataFrame(errors), [0.02, 0.02, 0.05, 0.15, 0.15]
    right = (
        f"{key} {(table[key] <= most).sum()}/{table[key].count()}" for key, most in zip(table, limits, strict=True)
    )
    print(f"Synthetic, {name}: {', '.join(right)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="dev")
    arguments = parser.parse_args()
    cries, phases = (arguments.data / name / arguments.split for name in ("cries", "phases"))
    labelled = {cries / f"{labels.stem}.flac": spans(labels, "exp_cry") for labels in sorted(phases.glob("*.txt"))}
    against_praat("Units found from level and voicing", dict.fromkeys(sorted(cries.glob("*.flac"))))
    against_praat("Labelled expirations", {**labelled})
    against_labelled_units(labelled)
    against_truth("phonation", f0_hz=(370, 540), hoarseness=0.1, reverb_s=0, snr_db=40)
    against_truth("phonation in a noisy room", f0_hz=(370, 540), hoarseness=0.1, reverb_s=0.5, snr_db=8)
    against_truth("hoarse phonation", f0_hz=(370, 540), hoarseness=0.7, reverb_s=0, snr_db=40)
    against_truth("hyperphonation", f0_hz=(1050, 1600), hoarseness=0.1, reverb_s=0, snr_db=40)
    against_truth("hyperphonation in a noisy room", f0_hz=(1050, 1600), hoarseness=0.1, reverb_s=0.5, snr_db=8)


if __name__ == "__main__":
    main()
