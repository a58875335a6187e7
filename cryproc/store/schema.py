"""Every column of the cohort tables, declared once: for writing them, for their attributes and for the docs."""

from dataclasses import dataclass
from typing import NamedTuple

from cryproc.measures.definitions import MEASURES

TEXT, NUMBER, COUNT, FLAG, TIME = "string", "float64", "int64", "boolean", "datetime64[ms]"


class Column(NamedTuple):
    """`dtype` is as pandas names it. Missing text is empty, and a `COUNT` is never missing."""

    name: str
    dtype: str
    meaning: str
    units: str = ""


@dataclass(frozen=True)
class Table:
    """With `covariates`, the manifest's further columns follow these."""

    meaning: str
    columns: tuple[Column, ...]
    covariates: bool = False


SITE = Column("site", TEXT, "The site.")
RECORDING = Column("recording", TEXT, "The recording's path inside its site, without the extension.")
INFANT = Column("infant", TEXT, "From the manifest; otherwise `site/recording`, so each recording is its own infant.")
TASK = Column("task", TEXT, "The task.")
_INTERVAL = (
    Column("start_s", NUMBER, "Start, from the start of the recording.", "s"),
    Column("end_s", NUMBER, "End, from the start of the recording.", "s"),
    Column("duration_s", NUMBER, "Length.", "s"),
    Column("start_time", TIME, "Start by the recorder's clock, where the recording's start is known."),
    Column("confidence", NUMBER, "The model's mean score, from 0 to 1."),
)
_EVALUATION = (
    TASK,
    Column("method", TEXT, "The method."),
    Column(
        "evaluation",
        TEXT,
        "`cross-validation` of training on the site's labels; the `bundled model` on the same labels, to show the "
        "gain; or the `given model` of `--model`, on labels that it was not trained on.",
    ),
)
_FIGURES = {
    "accuracy": "Share of 10 ms frames that are right",
    "precision": "Share of the found time that is right",
    "recall": "Share of the labelled time that is found",
    "f1": "Harmonic mean of precision and recall",
    "kappa": "Cohen's kappa",
}

RECORDINGS = Table(
    "One row for each recording.",
    (
        SITE,
        RECORDING,
        INFANT,
        Column("status", TEXT, "`ok` or `failed`."),
        Column("error", TEXT, "Why it failed."),
        Column("duration_s", NUMBER, "Length of the audio that exists.", "s"),
        Column("start_time", TIME, "From the manifest or else the BWF header, as the local clock showed it."),
        Column("date_only", FLAG, "The time of day is unknown, and `start_time` shows midnight."),
        Column("path", TEXT, "Where the audio is."),
        Column("in_input", FLAG, "False once the input no longer holds the file; its results stay."),
        Column("labelled", FLAG, "Whether it has a label file."),
        Column("duplicate_of", TEXT, "An earlier `site/recording` with the same sound."),
        Column("rate_hz", NUMBER, "Sample rate of the file.", "Hz"),
        Column("channels", NUMBER, "Channels in the file."),
        Column("codec", TEXT, "How the samples are coded."),
        Column("level_db", NUMBER, "RMS level against full scale; missing for digital silence.", "dB"),
        Column("clipped_share", NUMBER, "Share of samples at full scale."),
        Column("nonfinite_samples", NUMBER, "NaN and infinite samples, which were silenced."),
        Column("dead_channel", FLAG, "A channel was silent, and was left out of the mix."),
        Column("inverted_channel", FLAG, "A channel was inverted, and was turned round."),
        Column("header_repaired", FLAG, "The header's sizes were wrong, and the audio was read in spite of them."),
        Column("shortfall_s", NUMBER, "How much less audio there is than the header promised.", "s"),
        Column("decode_errors", NUMBER, "Damaged packets, which were replaced by silence."),
        *(
            Column(f"{task}_model", TEXT, f"The model behind the `{task}` annotation; empty if there is none.")
            for task in ("cry", "phases", "prolongations")
        ),
    ),
    covariates=True,
)
SEGMENTS = Table(
    "One row for each line of each label file.",
    (
        SITE,
        RECORDING,
        INFANT,
        TASK,
        Column("segment", COUNT, "Its number within the label file, from 0."),
        Column("label", TEXT, "What was found."),
        *_INTERVAL,
        Column("prominent", FLAG, "A clear cry with nothing overlapping; missing where the method does not judge."),
        Column("f0_median_hz", NUMBER, "Median F0 of the voiced frames, once measured.", "Hz"),
        Column("model", TEXT, "The model that found it: a folder under `model-history`."),
    ),
)
UNITS = Table(
    "One row for each cry unit, which is one expiration.",
    (
        SITE,
        RECORDING,
        INFANT,
        TASK,
        Column("segment", COUNT, "The segment that holds it."),
        *_INTERVAL,
        Column("pause_before_s", NUMBER, "Time since the end of the recording's previous unit.", "s"),
        *(Column(m.name, TEXT if m.dtype is str else NUMBER, m.meaning, m.units) for m in MEASURES),
    ),
)
METRICS = Table(
    "Accuracy on labels that the model was not trained on. A ratio without a denominator is missing.",
    (
        *_EVALUATION,
        Column("level", TEXT, "`recording`, `site` or `cohort`."),
        SITE,
        RECORDING,
        Column("label", TEXT, "The class, or `all` for every class together where a task has several."),
        Column("grouping", TEXT, "What the folds and standard errors took for one infant."),
        Column("infants", COUNT, "Infants scored."),
        Column("scored_s", NUMBER, "Time scored.", "s"),
        *(Column(name, NUMBER, f"{meaning}.") for name, meaning in _FIGURES.items()),
        *(Column(f"{name}_se", NUMBER, f"Standard error of `{name}`: jackknife over infants.") for name in _FIGURES),
    ),
)
CONFUSION = Table(
    "The time behind `metrics`, by site, true class and found class.",
    (
        *_EVALUATION,
        SITE,
        Column("true_label", TEXT, "The class in the labels."),
        Column("found_label", TEXT, "The class that the model gave."),
        Column("duration_s", NUMBER, "Time.", "s"),
    ),
)

_SOURCE_TASK = Column("task", TEXT, "`cry`, or `phases` for recordings that have only that; empty for a mixture.")
_FOUND = (
    Column("segment_count", COUNT, "Segments that start in it."),
    Column("unit_count", COUNT, "Measured cry units that start in it."),
    Column("f0_mean_hz", NUMBER, "Mean of the units' mean F0.", "Hz"),
    Column("f0_median_hz", NUMBER, "Median of the units' median F0.", "Hz"),
    Column("f0_between_units_sd_hz", NUMBER, "Standard deviation of the units' mean F0.", "Hz"),
    Column("unit_mean_s", NUMBER, "Mean length of the units.", "s"),
    Column("unit_median_s", NUMBER, "Median length of the units.", "s"),
)
_TOTALS = (
    _SOURCE_TASK,
    Column("recorded_minutes", NUMBER, "Audio that was annotated, without failed recordings and duplicates.", "min"),
    Column("cry_minutes", NUMBER, "Crying.", "min"),
    Column("cry_minutes_per_hour", NUMBER, "Crying for each hour of `recorded_minutes`.", "min/h"),
    Column("bout_minutes", NUMBER, "Time in bouts, their pauses included.", "min"),
    Column("bout_count", COUNT, "Bouts that start in it."),
    *_FOUND,
)
_RECORDING_COUNT = Column("recording_count", COUNT, "Recordings with audio in it.")
_PERIOD = (
    SITE,
    INFANT,
    Column("start_time", TIME, "Its start by the recorder's clock; missing for a recording without a start time."),
    Column("recording", TEXT, "Only for a recording without a start time, which has rows of its own."),
    Column("offset_s", NUMBER, "Only for such a recording: its start, from the start of the recording.", "s"),
)
SUMMARIES = {
    "bouts": Table(
        "One row for each bout: crying with gaps of up to 5 s bridged, where that lasts longer than 5 s.",
        (
            SITE,
            RECORDING,
            INFANT,
            _SOURCE_TASK,
            *(column for column in _INTERVAL if column.name != "confidence"),
            Column("cry_s", NUMBER, "Crying in it, without the pauses.", "s"),
            *_FOUND,
        ),
        covariates=True,
    ),
    "hours": Table(
        "One row for each infant and hour with any audio.",
        (
            *_PERIOD,
            Column("hour_of_day", NUMBER, "From 0 to 23 by the recorder's clock, if the time is known."),
            _RECORDING_COUNT,
            *_TOTALS,
        ),
        covariates=True,
    ),
    "days": Table(
        "One row for each infant and day with any audio.", (*_PERIOD, _RECORDING_COUNT, *_TOTALS), covariates=True
    ),
    "recording_totals": Table(
        "One row for each recording that counts in the summaries.",
        (SITE, RECORDING, INFANT, Column("start_time", TIME, "The recording's start, where it is known."), *_TOTALS),
        covariates=True,
    ),
    "infants": Table(
        "One row for each infant of each site.", (SITE, INFANT, _RECORDING_COUNT, *_TOTALS), covariates=True
    ),
    "sites": Table(
        "One row for each site.",
        (SITE, Column("infant_count", COUNT, "Infants with audio in it."), _RECORDING_COUNT, *_TOTALS),
        covariates=True,
    ),
}
"""The tables that follow from the others. A row has a covariate where all its recordings agree on it."""

TABLES = {
    "recordings": RECORDINGS,
    "segments": SEGMENTS,
    "units": UNITS,
    "metrics": METRICS,
    "confusion": CONFUSION,
    **SUMMARIES,
}
