"""The `[coro]` table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cryproc.settings.section import Section


class CoroSettings(Section):
    """The workflow of `--method coro`. The first six settings shape the features; the bundled HMM needs them as is."""

    DECODING = frozenset({"threshold", "merge_gap_s", "min_duration_s"})

    step_s: float = Field(0.05, ge=0.01, le=0.25, description="Time between values of energy and pitch.")
    energy_window_s: float = Field(0.1, ge=0.01, le=0.5, description="Window of the syllabic energy.")
    pitch_window_s: float = Field(0.04, ge=0.01, le=0.25, description="Window of Boersma's autocorrelation.")
    pitch_min_hz: float = Field(75, ge=30, le=500, description="Lowest pitch sought.")
    pitch_max_hz: float = Field(2000, ge=200, le=3000, description="Highest pitch sought.")
    pre_emphasis: float = Field(0.9, ge=0, le=1, description="First-order filter against rumble; 0 for none.")

    unit_window_s: float = Field(0.5, ge=0.05, le=2, description="Window of the energy that bounds tone units.")
    unit_threshold: float = Field(
        0.001, ge=1e-9, lt=1, description="First energy threshold for tone units, as a share of the loudest window."
    )
    min_units: int = Field(3, ge=1, le=100, description="The threshold doubles until a minute has this many units.")
    min_unit_s: float = Field(5, ge=0.1, le=60, description="Shortest tone unit; a shorter one joins its neighbour.")

    window_s: float = Field(0.2, ge=0.01, le=2, description="Analysis window that is clustered and classified.")
    shift_s: float = Field(0.1, ge=0.01, le=1, description="Time between analysis windows.")
    min_clusters: int = Field(5, ge=1, le=50, description="Fewest clusters tried in a tone unit.")
    max_clusters: int = Field(20, ge=1, le=50, description="Most clusters tried in a tone unit.")
    min_cluster_windows: int = Field(5, ge=1, le=100, description="A unit has at most one cluster to so many windows.")

    hmm_states: int = Field(4, ge=1, le=16, description="States of the cry HMM, when trained on labels.")
    hmm_gaussians: int = Field(4, ge=1, le=32, description="Gaussians in each of those states.")
    background_states: int = Field(8, ge=1, le=32, description="States of the background HMM, when trained on labels.")
    background_gaussians: int = Field(8, ge=1, le=32, description="Gaussians in each of those states.")
    hmm_iterations: int = Field(15, ge=1, le=200, description="Baum-Welch iterations.")
    cluster_threshold: float = Field(
        -1.1, ge=-20, le=20, description="Mean log-likelihood ratio for each step at which a cluster counts as cry."
    )
    seed_threshold: float = Field(
        0.25, ge=-20, le=20, description="The ratio that a tone unit's best cluster must reach for any to count."
    )
    cry_clusters: Literal["all", "best"] = Field(
        "all", description="Take every cluster over the threshold, or only the `best` of each unit as the paper does."
    )

    hidden_units: int = Field(16, ge=1, le=256, description="Length of the LSTM's hidden layer.")
    attention_heads: int = Field(1, ge=1, le=16, description="Heads of the self-attention; divides `hidden_units`.")
    dropout: float = Field(0.2, ge=0, lt=1, description="Share of the LSTM's outputs dropped in training.")
    batch_size: int = Field(150, ge=2, le=4096, description="Windows in each weight update.")
    epochs: int = Field(2, ge=1, le=100, description="Passes over a recording's windows.")
    min_updates: int = Field(80, ge=1, le=10_000, description="Fewest weight updates, however short the recording.")
    learning_rate: float = Field(0.02, gt=0, le=1, description="Adam's first step size; it falls linearly to zero.")

    threshold: float = Field(0.4, gt=0, lt=1, description="The LSTM's probability above which a window is cry.")
    merge_gap_s: float = Field(0.3, ge=0, le=5, description="Cries no further apart than this are merged.")
    min_duration_s: float = Field(0.2, ge=0, le=5, description="Shortest cry reported, after merging.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.pitch_min_hz >= self.pitch_max_hz:
            raise ValueError("pitch_min_hz must be under pitch_max_hz")
        if self.min_clusters > self.max_clusters:
            raise ValueError("min_clusters must not exceed max_clusters")
        if self.hidden_units % self.attention_heads:
            raise ValueError("attention_heads must divide hidden_units")
        return self
