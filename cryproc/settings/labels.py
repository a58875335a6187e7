"""The `[labels]` table."""

from pydantic import Field, field_validator

from cryproc.settings.section import Section


class LabelSettings(Section):
    """How the names in label files are understood. Case, spaces, hyphens and underscores in a name do not matter."""

    map: dict[str, str] = Field(
        default_factory=dict,
        description='What your names stand for, as in `{ Weinen = "cry", door = "background" }`.',
    )
    residual: tuple[str, ...] = Field(
        (), description="Names of other sounds, each of which `hmm` models as a class of its own."
    )
    tiers: tuple[str, ...] = Field(
        (), description="The tiers of TextGrid and ELAN files to read; needed only where the choice is ambiguous."
    )
    bridge_s: float = Field(
        0.1, ge=0, le=10, description="Where only phases are labelled, pauses up to this long count as cry."
    )

    @field_validator("residual", "tiers", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names
