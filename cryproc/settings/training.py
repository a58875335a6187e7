"""The `[training]` table."""

from pydantic import Field

from cryproc.settings.section import Section


class TrainingSettings(Section):
    """How much of a site any method trains on, and how its accuracy is estimated."""

    labelled_minutes: float = Field(120, gt=0, le=1200, description="Most labelled audio that one model trains on.")
    unlabelled_minutes: float = Field(30, gt=0, le=600, description="Most audio that one site self-trains on.")
    least_unlabelled_minutes: float = Field(2, ge=0, description="A site with less audio is not self-trained.")
    folds: int = Field(5, ge=0, le=20, description="Cross-validation folds; 0 skips cross-validation.")
    seed: int = Field(0, ge=0, description="Seed of all sampling and training.")
