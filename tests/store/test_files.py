import errno
import os

import pytest
from botocore.exceptions import EndpointConnectionError, NoCredentialsError

from cryproc.errors import StoreError, UnavailableError
from cryproc.io.location import Location
from cryproc.store.files import Files
from cryproc.store.uploads import Uploads

LARGE = 51 << 20
"""More than s3fs sends in one request."""


@pytest.mark.parametrize("size", [10, LARGE])
def test_a_file_written_in_pieces_appears_whole_or_not_at_all(files, size):
    files.write("t/a", b"old")
    with pytest.raises(KeyError), files.replacing("t/a") as stream:
        stream.write(bytes(size))
        raise KeyError
    del stream
    assert files.read("t/a") == b"old"
    assert files.names(".partial") == []
    assert not files.root.is_s3 or files.root.fs.list_multipart_uploads(files.root.path.partition("/")[0]) == []
    with files.replacing("t/a") as stream:
        stream.write(content := os.urandom(size))
        stream.write(b"end")
        assert files.read("t/a") == b"old"
    with files.open("t/a") as stream:
        assert b"".join(iter(lambda: stream.read(300_000), b"")) == content + b"end"
    assert files.open("t/b") is None


def test_a_file_that_is_replaced_while_it_is_open_is_never_read_as_a_mixture(files):
    files.write("a", b"1" * 2_000_000)
    with files.open("a") as stream:
        assert stream.read(1) == b"1"
        files.write("a", b"2" * 2_000_000)
        stream.seek(-1, os.SEEK_END)
        if files.root.is_s3:
            with pytest.raises(StoreError):
                stream.read(1)
        else:
            assert stream.read(1) == b"1"


def test_adding_replaces_a_longer_file(files):
    files.add({"g/a": b"a long one"})
    files.add({"g/a": b"short"})
    assert files.read("g/a") == b"short"


def test_writes_in_the_background_can_be_read_at_once_and_are_over_with_the_block(files):
    with files.in_background() as behind:
        for number in range(150):
            behind.add({f"g/{number}": b"%d" % number})
        assert behind.read("g/149") == b"149"
        behind.write("g/marker", b"")
    assert len(files.names("g")) == 151


def test_a_write_that_fails_in_the_background_is_raised(s3):
    with pytest.raises(StoreError, match="cannot write"), Files(Location.parse(f"{s3}-not")).in_background() as files:
        files.write("a", b"")


def test_a_marker_is_not_sent_after_a_chunk_that_failed():
    sent = []

    def refuse():
        raise StoreError("refused")

    with pytest.raises(StoreError, match="refused"), Uploads() as uploads:
        uploads.start("chunk", refuse, follows=False)
        uploads.start("marker", lambda: sent.append("marker"), follows=True)
    assert sent == []


@pytest.mark.parametrize(
    ("root", "cause", "kind"),
    [
        ("/store", OSError(errno.ESTALE, "Stale file handle"), UnavailableError),
        ("/store", OSError(errno.ENOSPC, "No space left on device"), StoreError),
        ("s3://bucket", EndpointConnectionError(endpoint_url="http://127.0.0.1"), UnavailableError),
        ("s3://bucket", PermissionError("Access Denied"), StoreError),
        ("s3://bucket", FileNotFoundError("The specified bucket does not exist"), StoreError),
        ("s3://bucket", NoCredentialsError(), StoreError),
    ],
)
def test_only_what_may_pass_is_worth_retrying(root, cause, kind):
    with pytest.raises(StoreError) as caught, Files(Location(root)).reporting("read"):
        raise cause
    assert caught.type is kind
