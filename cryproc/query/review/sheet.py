"""The record of one review: where each clip came from, why it was chosen, and what its draft said."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cryproc.errors import UsageError
from cryproc.io.location import Location
from cryproc.io.text import read_text
from cryproc.store.layout import Name

SHEET = "review.json"
TASK = "cry"
DRAFT = "draft"
"""The label that lies over all of a clip until a person has checked it."""
_MOST_BYTES = 64 << 20


class Clip(BaseModel):
    """`file` has no extension, `content` is the digest of the recording's sound, and `draft` is in the clip's time.

    A random clip was drawn from the `population` windows of its `stratum`. The others have no stratum.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    file: str
    site: str
    recording: str
    content: str
    start_s: float = Field(ge=0)
    duration_s: float = Field(gt=0, le=3600)
    draft: list[tuple[float, float]]
    stratum: Literal["crying", "quiet"] | None = None
    population: int = Field(0, ge=0)

    @property
    def name(self) -> Name:
        return Name(self.site, self.recording)


class Sheet(BaseModel):
    """The random clips of each stratum stand in the order of their drawing."""

    format: Literal["audacity", "textgrid"]
    clips: list[Clip]


def read_sheet(folder: Location) -> Sheet:
    if (folder / SHEET).stat() is None:
        raise UsageError(f"{folder} has no {SHEET}; give the folder that `cryproc review --out` wrote")
    try:
        return Sheet.model_validate_json(read_text(folder / SHEET, most_bytes=_MOST_BYTES))
    except ValidationError:
        raise UsageError(f"{folder / SHEET} is damaged; without it the clips cannot be placed") from None
