import pytest

from cryproc.io.labels import read_labels
from cryproc.io.location import Location
from cryproc.settings.labels import LabelSettings


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a label file, and read it with the given settings."""

    def read(content, name="a.lab", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(Location.parse(tmp_path / name), LabelSettings(**options))

    return read
