"""The settings file: one TOML table for each section."""

import difflib
import tomllib
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from cryproc.errors import InputProblems, UsageError
from cryproc.settings import Settings


def parse_settings(text: str, source: str) -> Settings:
    try:
        return validate_settings(tomllib.loads(text), source)
    except tomllib.TOMLDecodeError as error:
        advice = "Text needs straight quotes, a decimal needs a point, and true and false are in lower case"
        raise UsageError(f"{source} is not valid TOML: {error}. {advice}") from None


def validate_settings(tables: Mapping[str, Any], source: str) -> Settings:
    """All problems are reported at once. No value is repeated, since a misplaced key might be among them."""
    try:
        return Settings.model_validate(tables)
    except ValidationError as error:
        raise InputProblems(f"{source}: {_describe(problem)}" for problem in error.errors()) from None


def _describe(problem: Mapping[str, Any]) -> str:
    name = ".".join(str(part) for part in problem["loc"])
    if problem["type"] != "extra_forbidden":
        return f"{name}: {problem['msg'].removeprefix('Value error, ')}"
    known = [f"{table}.{key}" for table, section in Settings() for key in type(section).model_fields]
    homes = [full for full in known if full.endswith(f".{problem['loc'][-1]}")]
    close = homes or difflib.get_close_matches(name, [*known, *Settings.model_fields], n=1)
    return f"unknown setting {name}" + (f"; did you mean {' or '.join(close)}?" if close else "")
