"""All that docs/papers.md names exists."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from cryproc.cli.main import app
from cryproc.experiments.run import EXPERIMENTS
from cryproc.settings import Settings

ROOT = Path(__file__).parents[2]
ROWS = [
    [re.findall(r"`([^`]+)`", cell) for cell in line.split("|")[2:5]]
    for line in (ROOT / "docs/papers.md").read_text(encoding="utf-8").splitlines()
    if re.match(r"\| \d", line)
]
MODULES, COMMANDS, TESTS = ({name for row in ROWS for name in row[column]} for column in range(3))


def test_every_section_has_a_module_a_command_and_a_test():
    assert len(ROWS) > 30
    assert all(all(row) for row in ROWS)


def test_the_modules_exist():
    assert [module for module in MODULES if not (ROOT / "cryproc" / module).exists()] == []


def test_the_tests_exist():
    for test in TESTS:
        path, _, function = test.partition("::")
        defined = re.findall(r"^def (test_\w+)", (ROOT / "tests" / path).read_text(encoding="utf-8"), re.MULTILINE)
        assert function in defined if function else defined, test


@pytest.mark.parametrize("text", sorted(COMMANDS))
def test_the_commands_and_settings_exist(text):
    if not text.startswith("cryproc "):
        table, key = text.split(".")
        assert key in Settings().model_dump()[table]
        return
    _, command, *words = text.split()
    options = {option for parameter in get_command(app).commands[command].params for option in parameter.opts}
    given = dict(zip(words[::2], [*words[1::2], None], strict=False))
    assert set(given) <= options
    assert given.get("--only") in (None, *EXPERIMENTS[given.get("--task", "cry")])
