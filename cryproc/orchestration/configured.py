"""Whether the user has pointed Prefect at a server, found without the second or two that importing Prefect takes."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

_SETTING = "PREFECT_API_URL"
_CLOUD = "https://api.prefect.cloud/"


def prefect_api_configured() -> bool:
    """Looks where Prefect does: the environment, `.env`, `prefect.toml`, `pyproject.toml`, then the active profile.

    A profile's login to Prefect Cloud does not count: one made for another project would send it recordings' names.
    """
    if _SETTING in os.environ:
        return bool(os.environ[_SETTING])
    if Path(".env").is_file():
        from dotenv import dotenv_values

        with suppress(OSError, ValueError):
            if dotenv_values(".env").get(_SETTING):
                return True
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect"))
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml")).expanduser()
    active = os.environ.get("PREFECT_PROFILE") or _setting(profiles, "active")
    of_profile = str(_setting(profiles, "profiles", active, _SETTING) or "")
    return bool(
        _setting(Path("prefect.toml"), "api", "url")
        or _setting(Path("pyproject.toml"), "tool", "prefect", "api", "url")
        or (of_profile and not of_profile.startswith(_CLOUD))
    )


def _setting(file: Path, *keys: str) -> Any:
    """None if the file or key is missing. Another tool's broken file is no reason to stop a run."""
    try:
        value = tomllib.loads(file.read_text(encoding="utf-8"))
        for key in keys:
            value = value[key]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return value
