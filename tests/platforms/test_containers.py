import json
import shutil

import pytest

from cryproc.version import __version__
from tests.platforms import ABOUT_THE_INPUT
from tests.support.cohorts import differences
from tests.support.services import ROOT, output, program

pytestmark = pytest.mark.platform


def test_the_image_is_complete_without_root_or_cuda(image):
    assert image.run("id", "-u").stdout == "10001\n"
    assert image.run("cryproc", "--version").stdout == f"cryproc {__version__}\n"
    assert image.run("pip", "check").returncode == 0
    assert "Permission denied" in image.run("touch", "/opt/cryproc/bin/cryproc").stderr
    installed = image.run("pip", "freeze", "--exclude", "cryproc").stdout.replace("+cpu", "").split()
    assert set(installed) <= set((ROOT / "constraints.txt").read_text().split())
    assert not any(name.startswith("nvidia") for name in installed)


def test_the_kernels_are_compiled_for_any_user(image):
    done = image.run("python", "-m", "cryproc.api.precompile", env={"NUMBA_DEBUG_CACHE": 1})
    assert "data loaded from" in done.stdout, done.stderr
    assert "data saved to" not in done.stdout


def test_the_main_job_runs_in_the_image(image, study, tmp_path):
    shutil.copytree(study.cohort, tmp_path / "cohort")
    shutil.copy(study.config, tmp_path)
    tmp_path.chmod(0o777)
    run = ["cryproc", "run", "/data/cohort", "--config", "/data/quick.toml", "--workers", 2]
    for method in ("hmm", "lstm"):
        done = image.run(*run, "--method", method, "--out", f"/data/{method}", mounts={"/data": tmp_path})
        assert done.returncode == 0, done.stderr
        assert len(list(tmp_path.glob(f"{method}/annotations/cry/*/*.lab"))) == 6
    assert differences(study.store, tmp_path / "hmm", without=ABOUT_THE_INPUT) == []


def test_compose_accepts_the_file_and_publishes_only_on_loopback(tmp_path):
    compose = [program("docker-compose"), "--file", ROOT / "infra" / "compose" / "compose.yaml"]
    chosen = {"RECORDINGS": str(tmp_path), "S3_PASSWORD": "for-the-store", "PREFECT_PASSWORD": "for-prefect"}
    services = json.loads(output(*compose, "config", "--format", "json", env=chosen))["services"]
    published = {
        name: [port["host_ip"] for port in each["ports"]] for name, each in services.items() if "ports" in each
    }
    assert published == {"s3": ["127.0.0.1"], "prefect": ["127.0.0.1"]}
    mounts = [mount for each in services.values() for mount in each["volumes"] if mount["type"] == "bind"]
    assert [mount["read_only"] for mount in mounts] == [True, True]
