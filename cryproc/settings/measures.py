"""The `[measures]` table."""

from pydantic import Field

from cryproc.settings.section import Section


class MeasureSettings(Section):
    """How the F0 of cry units is tracked and described."""

    f0_min_hz: float = Field(
        150, ge=75, le=400, description="Lowest F0 sought. The analysis window lasts three of its periods."
    )
    f0_max_hz: float = Field(2000, ge=600, le=3000, description="Highest F0 sought.")
    voicing_threshold: float = Field(
        0.45, ge=0.2, le=0.9, description="Normalised autocorrelation above which a frame tends to count as voiced."
    )
    melody_semitones: float = Field(
        2, ge=0.5, le=12, description="Smallest change of F0 that counts as a rise or a fall of the melody."
    )
