"""An S3 service that misbehaves in ways that MinIO cannot be made to."""

import contextlib
import http.server
import threading

import pytest
import s3fs

from cryproc.errors import UnavailableError
from cryproc.io.location import Location
from cryproc.jobs.work import reading_input
from cryproc.settings.s3 import S3Settings
from cryproc.store.files import Files


@pytest.fixture(autouse=True)
def impatient_client(monkeypatch):
    monkeypatch.setattr(s3fs.S3FileSystem, "read_timeout", 1)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "any")
    s3fs.S3FileSystem.clear_instance_cache()


class Handler(http.server.BaseHTTPRequestHandler):
    """Every object has one byte."""

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", "1")
        self.send_header("ETag", '"same"')
        self.end_headers()

    def fall_silent(self):
        self.rfile.read(1)  # Until the client hangs up.


@contextlib.contextmanager
def bucket(get):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), type("S3", (Handler,), {"do_GET": get})) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Location("s3://bucket", S3Settings(endpoint_url=f"http://127.0.0.1:{server.server_port}"))
        finally:
            server.shutdown()


def test_a_stall_within_an_object_is_an_outage():
    def get(request):
        request.do_HEAD()
        request.fall_silent()

    with bucket(get) as root:
        audio = root / "a.wav"
        with pytest.raises(UnavailableError, match=r"input.*timeout"), reading_input(audio), audio.open() as file:
            file.read()
        with pytest.raises(UnavailableError, match=r"store.*timeout"):
            Files(root).read("a")


def test_a_short_outage_is_waited_out_by_many_requests_at_once():
    asked = []

    def get(request):
        asked.append(request.path)
        if asked.count(request.path) <= 3:
            request.send_error(503)
        else:
            request.do_HEAD()
            request.wfile.write(b"x")

    with bucket(get) as root:
        assert Files(root).read_many(map(str, range(20))) == [b"x"] * 20


def test_a_service_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    asked = []

    def get(request):
        asked.append(request.path)
        request.fall_silent()

    with bucket(get) as root, pytest.raises(UnavailableError, match="timeout"):
        Files(root).read("a")
    assert len(asked) <= 4
