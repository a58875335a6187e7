import posixpath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.errors import UsageError
from cryproc.store import layout
from cryproc.store.layout import Name

PIECES = st.sampled_from(["..", ".", "/", "\\", "%", "2F", "2E", "00", "a", "\n", ".zarr", ".lab", "ä" * 130, ""])
TEXT = st.lists(PIECES, max_size=4).map("".join)
NAMES = st.builds(Name, TEXT, TEXT)


@settings(derandomize=True, max_examples=500)
@given(NAMES, NAMES)
def test_names_stay_inside_the_store_and_apart(one, other):
    path = layout.features("cry", one)
    assert posixpath.normpath(path) == path
    assert max(len(part.encode()) for part in path.split("/")) <= 255
    assert not layout.features("cry", other).startswith(f"{path}/")
    assert (path == layout.features("cry", other)) == (one == other)


def test_ordinary_names_are_kept_as_they_are():
    name = Name("Ward 3", "night/baby 1 (ä) [2] 50%.v2")
    assert layout.annotation("cry", name) == "annotations/cry/Ward 3/night/baby 1 (ä) [2] 50%.v2.lab"


def test_someone_elses_folder_is_not_taken_over(files):
    files.write("notes.txt", b"unrelated files do no harm")
    layout.check_free(files)
    files.write("annotations/mine.lab", b"")
    with pytest.raises(UsageError, match="not a cryproc store but holds annotations"):
        layout.create(files)


def test_a_later_format_is_refused(files):
    files.write(layout.MARKER, b'{"format": 2}')
    with pytest.raises(UsageError, match="Upgrade cryproc"):
        layout.require(files)
