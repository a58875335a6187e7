"""The reference pages, generated from the declarations of the settings, columns and features."""

from pathlib import Path

import tomli_w

from cryproc.models.registry import model_class
from cryproc.settings import Settings
from cryproc.settings.section import Section
from cryproc.store.schema import TABLES
from cryproc.tasks import TASKS

DOCS = Path(__file__).parents[2] / "docs"
_TYPES = {"string": "text", "float64": "number", "int64": "count", "boolean": "flag", "datetime64[ms]": "time"}

_SETTINGS = """# Settings

`--config FILE` takes one TOML file, and `config=` in Python takes that file or its tables as a dictionary. Every key is
optional and an unknown one is refused. Each run's record under `runs/` holds the settings that it used.

```toml
[lstm]
threshold = 0.7

[labels]
map = { Weinen = "cry", door = "background" }
```
"""
_DICTIONARY = """# Data dictionary

Each table is stored as `tables/<name>.csv`, `tables/<name>.parquet` and the group `<name>` of `results.zarr`. An
undefined number is missing, and undefined text is empty. In Zarr, a flag with missing values is 0, 1 or NaN.
"""


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def _toml(value):
    if value is None:
        return "unset"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return "{}" if value == {} else tomli_w.dumps({"x": value}).removeprefix("x = ").strip()


def _sections(name, section):
    values, fields = section.model_dump(mode="json"), type(section).model_fields
    inner = {key: value for key, value in section if isinstance(value, Section)}
    rows = [(f"`{key}`", f"`{_toml(values[key])}`", fields[key].description) for key in fields if key not in inner]
    if rows:
        yield f"## [{name}]\n\n{section.__doc__.splitlines()[0]}\n"
        yield _table(("Key", "Default", "Meaning"), rows)
    for key, value in inner.items():
        yield from _sections(f"{name}.{key}".lstrip("."), value)


def settings_page():
    return "\n".join([_SETTINGS, *_sections("", Settings())])


def dictionary_page():
    parts = [_DICTIONARY]
    for name, table in TABLES.items():
        rows = [(f"`{c.name}`", _TYPES[c.dtype], c.units, c.meaning) for c in table.columns]
        covariates = " The manifest's covariates follow these columns." if table.covariates else ""
        parts += [f"## {name}\n\n{table.meaning}{covariates}\n", _table(("Column", "Type", "Unit", "Meaning"), rows)]
    front_ends = [model_class(t.name, method).feature_set(Settings()) for t in TASKS.values() for method in t.methods]
    for features in {features.name: features for features in front_ends}.values():
        rows = [
            (f"`{name}`", f"time, {v.axis[0]}" if v.axis else "time", v.units, f"{v.step:g}", v.meaning)
            for name, v in features.variables.items()
        ]
        grid = f"One frame every {features.hop_s * 1000:.4g} ms, from audio at {features.rate_hz} Hz."
        parts += [f"## features/{features.name}\n\n{grid}\n"]
        parts += [_table(("Variable", "Dimensions", "Unit", "Rounded to", "Meaning"), rows)]
    return "\n".join(parts)


PAGES = {"settings.md": settings_page, "data-dictionary.md": dictionary_page}

if __name__ == "__main__":
    for page, make in PAGES.items():
        (DOCS / page).write_text(make())
