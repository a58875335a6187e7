"""The user's settings, from a file or a mapping."""

import os
from collections.abc import Mapping
from typing import Any

from cryproc.errors import UsageError
from cryproc.io.failures import storage_errors
from cryproc.io.location import Location
from cryproc.io.text import read_text
from cryproc.settings import Settings
from cryproc.settings.file import parse_settings, validate_settings

Address = str | os.PathLike[str]
Config = Address | Settings | Mapping[str, Any] | None
_MOST_SETTINGS_BYTES = 1 << 20


def load_settings(config: Config) -> Settings:
    """Settings from a TOML file, or from its tables as a mapping. None gives the defaults."""
    if config is None or isinstance(config, Settings):
        return config or Settings()
    if isinstance(config, Mapping):
        return validate_settings(config, "config")
    location = Location.parse(config)
    try:
        return parse_settings(read_text(location, most_bytes=_MOST_SETTINGS_BYTES), str(location))
    except storage_errors(location) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise UsageError(f"cannot read the settings file {location}: {cause}") from None
