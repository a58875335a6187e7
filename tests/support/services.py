"""Real servers for tests, each on a free loopback port."""

import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools" / "bin"
S3_KEY = "testkey"
S3_SECRET = "testsecret123"


def program(name):
    """The path of a program on PATH or in .tools/bin. Without it the test is skipped, or fails in CI."""
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join([str(TOOLS), "/usr/sbin"]))
    if found is None:
        give_up(f"needs {name} on PATH or in .tools/bin")
    return found


def give_up(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def output(*command, env=None, stdin=""):
    """What a command prints. It must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, env=os.environ | (env or {}))
    if done.returncode:
        pytest.fail(f"{' '.join(words)} ended with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what, timeout_s=180):
    """The first true value of `condition()`. The limit guards against hangs; it is no measure of speed."""
    began = time.monotonic()
    while not (value := condition()):
        if (waited_s := time.monotonic() - began) > timeout_s:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(min(0.05 + waited_s / 20, 1))
    return value


def answers(url):
    try:
        urllib.request.urlopen(url, timeout=5).close()
    except OSError:
        return False
    return True


class Service:
    """A background process whose output goes to `log`. As a context manager, it runs for the block."""

    def __init__(self, command, log, *, ready=lambda: True, env=None):
        self.command = [str(word) for word in command]
        self.log = Path(log)
        self.process = None
        self._ready = ready
        self._env = env or {}

    def start(self):
        """Start it, unless it is running, and wait until it is ready."""
        if self.process is not None and self.process.poll() is None:
            return
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | self._env
            )
        try:
            wait_for(self._alive_and_ready, self.command[0])
        except BaseException:
            self.stop()
            raise

    def _alive_and_ready(self):
        if self.process.poll() is not None:
            pytest.fail(f"{self.command[0]} ended:\n{self.log.read_text(errors='replace')[-3000:]}")
        return self._ready()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Minio(Service):
    """An S3 server that keeps its address and its objects across `stop` and `start`."""

    def __init__(self, folder, *, key=S3_KEY, secret=S3_SECRET):
        address = f"127.0.0.1:{free_port()}"
        self.url, self.key, self.secret = f"http://{address}", key, secret
        super().__init__(
            [program("minio"), "server", folder / "data", "--address", address, "--certs-dir", folder / "certs"],
            folder / "minio.log",
            ready=lambda: answers(f"{self.url}/minio/health/cluster"),
            env={
                "MINIO_ROOT_USER": key,
                "MINIO_ROOT_PASSWORD": secret,
                "MINIO_UPDATE": "off",
                "MINIO_BROWSER": "off",
                "MINIO_CALLHOME_ENABLE": "off",
            },
        )

    @property
    def environment(self):
        """The variables that point a client at this server."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_DEFAULT_REGION": "us-east-1",
        }

    def make_bucket(self, name):
        import s3fs

        s3fs.S3FileSystem(endpoint_url=self.url, key=self.key, secret=self.secret).mkdir(name)
        return f"s3://{name}"
