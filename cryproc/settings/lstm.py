"""The `[lstm]` table."""

from typing import Literal

from pydantic import Field

from cryproc.settings.section import Section


class LstmSettings(Section):
    """The bundled network. Changing any of these reuses the stored probabilities."""

    DECODING = frozenset({"threshold", "least_bout_s", "least_cry_s", "least_pause_s"})
    RUNTIME = frozenset({"device"})

    threshold: float = Field(
        0.5,
        gt=0,
        lt=1,
        description="Probability above which a frame is marked; somewhat higher away from other crying.",
    )
    least_bout_s: float = Field(
        0.8,
        ge=0,
        le=10,
        description="A cry is dropped unless it and those within 6 s of it last this long together. That removes most "
        "lone meows and squeaks, and lone brief cries with them; 0 keeps every cry.",
    )
    least_cry_s: float = Field(0.05, ge=0, le=5, description="Shorter cries and breathing phases are dropped.")
    least_pause_s: float = Field(0.05, ge=0, le=5, description="Shorter pauses within a cry are bridged.")
    device: Literal["cpu", "cuda"] = Field("cpu", description="Where the network runs and trains.")
