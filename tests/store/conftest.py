import pytest

from cryproc.io.location import Location
from cryproc.store.files import Files


@pytest.fixture(params=["folder", "s3"])
def files(request, tmp_path):
    root = tmp_path if request.param == "folder" else request.getfixturevalue("s3")
    return Files(Location.parse(f"{root}/st[o]re"))
