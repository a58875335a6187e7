from tests.cli.conftest import cli, finished, study

__all__ = ["cli", "finished", "study"]
