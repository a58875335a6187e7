"""The `[hmm]` table."""

from typing import Annotated, Literal, get_args

from pydantic import Field, field_validator

from cryproc.settings.section import Section

Feature = Literal["mfcc", "delta", "delta_delta", "f0", "aperiodicity", "context"]
Normalisation = Literal["floor", "standard", "none"]
States = Annotated[int, Field(ge=1, le=16)]
Gaussians = Annotated[int, Field(ge=1, le=64)]

DEFAULT_STATES = 3
DEFAULT_GAUSSIANS = 10
_FEATURES: tuple[Feature, ...] = get_args(Feature)


class HmmSettings(Section):
    """The GMM-HMM of Naithani et al. (2018). A trained model carries all that it needs of these."""

    states: States | dict[str, States] = Field(
        DEFAULT_STATES, description="States of each class's HMM: one number, or a table such as `{insp_cry = 2}`."
    )
    gaussians: Gaussians | dict[str, Gaussians] = Field(
        DEFAULT_GAUSSIANS, description="Gaussians in each state: one number, or a table by class."
    )
    features: tuple[Feature, ...] = Field(
        _FEATURES,
        min_length=1,
        description="Any of `mfcc`, `delta`, `delta_delta`, `f0`, `aperiodicity` and `context`, which is not in the "
        "paper and describes the surrounding seconds.",
    )
    normalisation: Normalisation = Field(
        "floor",
        description="Per file: `floor` refers the MFCCs to the noise floor, `standard` is the paper's mean and "
        "standard deviation, and `none` leaves the features raw.",
    )
    penalty: Annotated[float, Field(ge=-500, le=0)] | Literal["auto"] = Field(
        "auto", description="Log-probability added to each change of class; `auto` chooses it on the training data."
    )
    iterations: int = Field(6, ge=1, le=200, description="Baum-Welch iterations.")
    discriminative: bool = Field(
        True, description="After Baum-Welch, train the classes against each other. The paper does not."
    )
    confidence_threshold: float = Field(
        2.0,
        ge=1,
        description="Self-training takes a frame whose class is this many times likelier than the next; 1 takes all.",
    )

    @field_validator("features")
    @classmethod
    def _in_one_order(cls, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        return tuple(name for name in _FEATURES if name in features)
