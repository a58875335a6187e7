import pytest

from cryproc.cli.main import dispatch
from tests.pipeline.conftest import finished, model, study

__all__ = ["finished", "model", "study"]


@pytest.fixture
def cli(capsys):
    """Call the command in this process; gives its exit status and all that it printed."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            dispatch([str(argument) for argument in arguments])
        return stop.value.code, "".join(capsys.readouterr())

    return call
