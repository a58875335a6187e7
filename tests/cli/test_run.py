import os
import pty
import subprocess
import sys
from unittest.mock import Mock

import pytest

from tests.pipeline.conftest import table
from tests.support.cohorts import command, write_recording


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from cryproc.cli.main import app; app(['--help'], standalone_mode=False);"
        "print({'numpy', 'pydantic', 'rich.console'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_help_cuts_no_summary_short(cli):
    assert "..." not in cli("--help")[1].partition("Commands:")[2]


def test_an_interrupted_run_says_how_to_go_on(cli, finished, tmp_path, monkeypatch):
    monkeypatch.setattr("cryproc.cli.progress._Lines.start", Mock(side_effect=KeyboardInterrupt))
    status, said = cli("run", finished[0], "--out", tmp_path, "--workers", 0)
    assert (status, "the same command continues" in said) == (130, True)


@pytest.mark.parametrize("out", ["notes", "s3://bucket/demo"])
def test_the_demo_needs_a_local_folder(cli, tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").touch()
    assert cli("demo", "--out", out) == (2, "cryproc: the demo needs a local folder; choose another --out\n")
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


def test_serve_refuses_a_mistyped_input_now_and_not_at_night(cli, tmp_path):
    status, said = cli("serve", tmp_path / "recordnigs", "--out", tmp_path / "store")
    assert (status, "recordnigs does not exist" in said) == (2, True)


def test_the_demo_says_that_it_is_synthetic_and_runs_the_real_pipeline(cli, tmp_path):
    status, said = cli("demo", "--out", tmp_path)
    assert status == 0
    assert "synthetic" in said
    assert f"Results are in {tmp_path}/store" in said
    assert table(tmp_path / "store", "recordings").site.nunique() == 3
    assert table(tmp_path / "store", "metrics").query("level == 'site'").f1.min() > 0.8
    assert "nothing new" in cli("demo", "--out", tmp_path)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--task", "snoring"], "choose from cry, phases, prolongations"),
        (["--task", "phases", "--method", "coro"], "choose from lstm, hmm"),
        (["--cluster", "pbs"], "slurm"),
        (["--workers", "-1"], "workers"),
        (["--config", "absent.toml"], "absent.toml: no such file"),
        (["--model", "s3://key:hunter2@bucket/model"], "keys do not belong"),
        (["--frobnicate"], "No such option"),
    ],
)
def test_bad_usage_exits_2_and_writes_nothing(cli, finished, tmp_path, arguments, message):
    status, said = cli("run", finished[0], "--out", tmp_path / "store", *arguments)
    assert status == 2
    assert message in said
    assert "hunter2" not in said
    assert not (tmp_path / "store").exists()


def test_every_problem_of_the_settings_file_is_listed_without_its_value(cli, finished, tmp_path):
    (tmp_path / "c.toml").write_text('folds = 3\n[hmm]\nstate = 2\n[training]\nseed = -1\n[store]\nsecret = "hunter2"')
    status, said = cli("run", finished[0], "--out", tmp_path / "store", "--config", tmp_path / "c.toml")
    assert status == 2
    for expected in ("did you mean training.folds?", "did you mean hmm.states?", "training.seed", "store.secret"):
        assert expected in said
    assert "hunter2" not in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_settings_file_from_windows_is_read(cli, tmp_path, encoding):
    write_recording(tmp_path / "in/a.wav", 0)
    (tmp_path / "in/a.lab").write_text("1 2 Gebrüll\n")
    (tmp_path / "c.toml").write_bytes('[labels]\r\nmap = { "Gebrüll" = "cry" }\r\n'.encode(encoding))
    assert cli("check", tmp_path / "in")[0] == 2
    assert cli("check", tmp_path / "in", "--config", tmp_path / "c.toml")[0] == 0


def test_a_failed_recording_exits_3_and_its_name_cannot_steer_the_terminal(cli, model, tmp_path):
    write_recording(tmp_path / "in/a.wav", 0)
    (tmp_path / "in/b\x1b[2J.wav").touch()
    (tmp_path / os.fsdecode(b"in/c\xe4.wav")).write_bytes((tmp_path / "in/a.wav").read_bytes())
    status, said = cli("run", tmp_path / "in", "--out", tmp_path / "store", "--model", model, "--workers", 0)
    assert status == 3
    assert "2 of 3 recordings done" in said
    assert "in/b\\x1b[2J: the file is empty" in said


def test_a_terminal_gets_progress_bars(model, tmp_path):
    write_recording(tmp_path / "a.wav", 0)
    ours, theirs = pty.openpty()
    arguments = command("run", tmp_path / "a.wav", "--out", tmp_path / "store", "--model", model)
    shown = b""
    with subprocess.Popen(arguments, stderr=theirs, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        with pytest.raises(OSError):
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    assert "━" in shown.decode()
    assert "1/1" in shown.decode()
