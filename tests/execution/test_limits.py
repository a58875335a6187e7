import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from cryproc.execution.machine import default_workers
from cryproc.settings.cluster import SlurmSettings


@pytest.mark.parametrize(
    ("membership", "files", "workers"),
    [
        ("0::/job/step", {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"}, 3),
        ("0::/job/step", {"job/cpu.max": "150000 100000"}, 2),
        ("0::/", {"memory.max": str(3 << 30)}, 2),
        ("0::/", {"memory.max": str(1 << 29)}, 1),
        ("3:cpu,cpuacct:/a", {"cpu,cpuacct/cpu.cfs_quota_us": "100", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 1),
        ("3:cpu,cpuacct:/a", {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 3),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": str(2 << 30)}, 1),
    ],
)
def test_default_workers_respect_a_container(tmp_path, monkeypatch, membership, files, workers):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    contents = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert default_workers(root=tmp_path) == workers


@settings(derandomize=True, max_examples=50)
@given(st.integers(60, 30 * 86400))
def test_both_spellings_of_a_walltime(total_s):
    rest = f"{total_s // 60 % 60:02}:{total_s % 60:02}"
    for text in (f"{total_s // 3600}:{rest}", f"{total_s // 86400}-{total_s // 3600 % 24:02}:{rest}"):
        assert SlurmSettings(walltime=text).walltime_s == total_s


@pytest.mark.parametrize(
    "setting",
    [
        {"walltime": "2:00"},
        {"walltime": "90"},
        {"walltime": "00:00:30"},
        {"partition": "gpu\ntouch x"},
        {"account": "lab\n"},
        {"directives": ["--qos=long\ntouch x"]},
    ],
)
def test_ambiguous_times_and_text_that_would_become_script_are_refused(setting):
    with pytest.raises(ValidationError):
        SlurmSettings(**setting)
