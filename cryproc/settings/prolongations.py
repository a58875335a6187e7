"""The `[prolongations]` table."""

from typing import Literal

from pydantic import Field

from cryproc.settings.section import Section


class ProlongationSettings(Section):
    """The discrete HMMs of `--task prolongations`."""

    DECODING = frozenset({"threshold_scale", "min_duration_s"})

    vectors: Literal["context", "mfcc"] = Field(
        "context",
        description="What the codebook quantises: the paper's MFCCs alone (`mfcc`), or with them the sound's "
        "steadiness, its height over the noise and whether a vowel has just passed (`context`).",
    )
    dynamic_range_db: float = Field(60, ge=20, le=120, description="Range kept under the loudest band nearby.")
    codebook_size: int = Field(256, ge=2, le=1024, description="Symbols in the k-means codebook.")
    states: int = Field(5, ge=1, le=32, description="States of each HMM.")
    iterations: int = Field(10, ge=1, le=200, description="Baum-Welch iterations.")
    window_symbols: int = Field(10, ge=1, le=100, description="Symbols of 23 ms in each scored window.")
    smoothing: float = Field(
        0.05, gt=0, lt=1, description="Share of each state's probability that is spread over all symbols."
    )
    transition_smoothing: float = Field(
        0.9, ge=0, le=1, description="Share of each transition that goes to any state, by how often it is occupied."
    )
    neighbour_smoothing: float = Field(
        0.5, ge=0, le=10, description="How far a symbol's probability spreads to similar symbols; 0 for not at all."
    )
    refine_labels: bool = Field(
        True, description="Train again, counting twice the stretch at each label that is least like the background."
    )
    false_alarms_per_minute: float = Field(
        1.3, ge=0.001, le=60, description="Detections in held-out background that the trained threshold allows."
    )
    threshold_scale: float = Field(
        1, gt=0, le=100, description="Multiplies the trained threshold: above 1 finds less, below 1 more."
    )
    min_duration_s: float = Field(0.2, ge=0, le=5, description="Shortest prolongation reported.")
