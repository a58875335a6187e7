"""The package works where users put it: away from the checkout, with nothing but what it ships."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.cohorts import command, write_recording
from tests.support.services import ROOT, output

PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")
WHERE = "import cryproc; print(cryproc.__file__)"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(tmp_path, source):
    if source == "wheel":
        output(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("cryproc-*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    output(*PIP, "install", *OFFLINE, "--target", tmp_path / "site", package)
    write_recording(tmp_path / "in/ward/a.wav", 0)
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}, "text": True}
    assert subprocess.check_output([sys.executable, "-c", WHERE], **away).startswith(str(tmp_path / "site"))
    subprocess.run([tmp_path / "site/bin/cryproc", "run", "in", "--out", "store", "--no-measures"], check=True, **away)
    assert "cry" in (tmp_path / "store/annotations/cry/ward/a.lab").read_text()
    assert "ward" in (tmp_path / "store/report.html").read_text()


def test_precompiling_leaves_a_first_run_nothing_to_compile(tmp_path):
    away = {"cwd": ROOT, "env": os.environ | {"NUMBA_DEBUG_CACHE": "1"}, "text": True}
    warm_up = subprocess.check_output([sys.executable, "-m", "cryproc.api.precompile"], **away)
    write_recording(tmp_path / "a.wav", 0)
    first = subprocess.check_output(command("run", tmp_path / "a.wav", "--out", tmp_path / "store"), **away)
    used, needed = (set(re.findall(r"data (?:loaded from|saved to) (.*)", log)) for log in (warm_up, first))
    assert needed
    assert needed <= used
