"""Keeps every test, and every process that a test starts, on this machine and out of the user's accounts."""

import atexit
import os
import shutil
import tempfile
import uuid

import pytest

from tests.support.services import Minio

_HOME = tempfile.mkdtemp(prefix="cryproc-tests-")
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)

for _name in [name for name in os.environ if name.startswith(("AWS_", "PREFECT_", "DASK_", "KUBERNETES_"))]:
    del os.environ[_name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=f"{_HOME}/aws-config",
    AWS_SHARED_CREDENTIALS_FILE=f"{_HOME}/aws-credentials",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",  # A test that forgets the `s3` fixture must not reach Amazon.
    KUBECONFIG=f"{_HOME}/kubeconfig",
    DO_NOT_TRACK="1",
    PREFECT_HOME=f"{_HOME}/prefect",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
    MKL_NUM_THREADS="1",
    NUMBA_NUM_THREADS="1",
)


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """A real MinIO, with `url`, `stop()` and `start()`."""
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def s3(minio, monkeypatch):
    """The `s3://` address of a new, empty bucket, with the environment set to reach it."""
    import s3fs

    minio.start()
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()  # A cached client keeps the environment that it was made in.
    return minio.make_bucket(f"test-{uuid.uuid4().hex[:12]}")
