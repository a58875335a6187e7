"""The base of every table in the settings file."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """An immutable table of settings that refuses unknown keys.

    Every field has a `description`, from which the settings reference is generated. Stored outputs are keyed by the
    settings that shaped them, so a method's section names the fields that act after training.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, hide_input_in_errors=True
    )

    DECODING: ClassVar[frozenset[str]] = frozenset()
    """Fields read by `Model.decode` alone: changing one reuses the stored scores."""
    RUNTIME: ClassVar[frozenset[str]] = frozenset()
    """Fields that choose where work runs and leave stored outputs valid."""

    def for_training(self) -> dict[str, Any]:
        """The fields that shape a model and its scores."""
        return self.model_dump(mode="json", exclude=set(self.DECODING | self.RUNTIME))

    def for_decoding(self) -> dict[str, Any]:
        """The fields that turn scores into segments."""
        return self.model_dump(mode="json", include=set(self.DECODING))
