import json
import re
import shutil
import sys
from importlib.resources import files
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from cryproc.orchestration.configured import prefect_api_configured
from tests.support.cohorts import command, differences, run_command, write_recording
from tests.support.prefect import PREFECT, PrefectServer
from tests.support.services import ROOT, Service, answers, free_port, output, wait_for


@pytest.fixture(scope="module")
def _server(tmp_path_factory):
    with PrefectServer(tmp_path_factory.mktemp("prefect")) as server:
        yield server


@pytest.fixture
def server(_server, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", _server.url)
    return _server


def quick(study):
    return ["--method", "hmm", "--config", study.config, "--workers", 0]


def latest_run(server):
    return server.post("flow_runs/filter", sort="START_TIME_DESC", flow_runs={"deployment_id": {"is_null_": True}})[0]


def test_a_configured_server_sees_one_task_per_site_and_stage_and_the_truth(server, study, tmp_path):
    cohort = shutil.copytree(study.cohort, tmp_path / "cohort")
    (cohort / "{west} `x`").mkdir()
    (cohort / "{west} `x`" / "broken.wav").write_text("not audio")
    done = run_command("run", cohort, "--out", tmp_path / "store", *quick(study))
    assert done.returncode == 3, done.stderr
    assert "broken" in done.stdout and "Traceback" not in done.stderr

    run = latest_run(server)
    assert (run["state_type"], run["state"]["message"][:24]) == ("FAILED", "1 of 7 recordings failed")
    summary = server.artifacts(run)["cryproc-summary"]
    assert "broken" in summary and all(line.startswith("    ") for line in summary.splitlines())
    wait_for(lambda: "tables" in {task["name"] for task in server.tasks(run)}, "the tasks to be recorded")
    features = [task["name"] for task in server.tasks(run) if task["name"].startswith("features")]
    assert sorted(features) == ["features: north", "features: south", "features: {west} `x`"]


def test_bad_input_keeps_its_exit_status_and_fails_the_flow(server, tmp_path):
    write_recording(tmp_path / "cohort" / "a.wav", 0)
    done = run_command("run", tmp_path / "cohort", "--out", tmp_path / "store", "--method", "hmm", "--prefect")
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    assert latest_run(server)["state_type"] == "FAILED"


RETRIES = """
from cryproc.orchestration.flows import cryproc_flow, run_as_tasks
from cryproc.errors import TrainingError, UnavailableError
from cryproc.pipeline.stages import Stage

calls = []

def away_once():
    calls.append("store")
    if len(calls) == 1:
        raise UnavailableError("away")

def hopeless():
    calls.append("train")
    raise TrainingError("too few labels")

@cryproc_flow("retries")
def stages():
    run_as_tasks([Stage("features", "north", away_once)])
    run_as_tasks([Stage("train", "north", hopeless)])

try:
    stages()
except TrainingError as error:
    print(*calls, error)
"""


def test_only_storage_trouble_is_retried(server):
    assert output(sys.executable, "-c", RETRIES) == "store store train too few labels\n"


def test_a_temporary_server_wants_a_password_and_gives_the_same_store(study, tmp_path):
    arguments = ["run", study.cohort, "--out", tmp_path / "store", "--prefect", *quick(study)]
    with Service(command(*arguments), tmp_path / "run.log") as run:
        url = wait_for(lambda: re.search(r"http://127\.0\.0\.1:\d+", run.log.read_text()), "the server's address")[0]
        wait_for(lambda: answers(f"{url}/api/health"), "the server")
        with pytest.raises(HTTPError, match="401"):
            urlopen(f"{url}/api/admin/version")
        assert run.process.wait(300) == 0, run.log.read_text()
    assert differences(study.store, tmp_path / "store") == []


def test_a_wrong_password_is_named(study, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "me:right")
    with PrefectServer(tmp_path) as server:
        monkeypatch.setenv("PREFECT_API_URL", server.url)
        done = run_command("run", study.cohort, "--out", tmp_path / "store")
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert "PREFECT_API_AUTH_STRING" in done.stderr


def test_a_schedule_processes_only_the_file_that_was_added(server, study, tmp_path):
    cohort, store = shutil.copytree(study.cohort, tmp_path / "cohort"), tmp_path / "store"
    every_ten_seconds = ["--nightly", "* * * * * */10", "--retrain", "off", "--evaluate", "off"]
    serve = command("serve", cohort, "--out", store, "--name", "ward", *every_ten_seconds, *quick(study))

    def computed():
        records = [json.loads(record.read_text()) for record in sorted(store.glob("runs/*.json"))]
        return [record["counts"]["computed"] for record in records if record["counts"]["computed"]]

    def ready():
        return len(server.deployments("ward")) == 3

    with Service(serve, tmp_path / "serve.log", ready=ready, env={"PREFECT_RUNNER_POLL_FREQUENCY": "1"}):
        deployments = server.deployments("ward")
        assert [len(deployments[flow]["schedules"]) for flow in ("nightly", "retrain", "evaluate")] == [1, 0, 0]
        assert {each["global_concurrency_limit"]["limit"] for each in deployments.values()} == {1}
        first = wait_for(lambda: server.finished_runs(deployments["nightly"]), "the schedule to fire")[0]
        assert (first["state_type"], first["auto_scheduled"]) == ("COMPLETED", True), first["state"]
        write_recording(tmp_path / "new.wav", 999)
        (tmp_path / "new.wav").rename(cohort / "south" / "new.wav")
        wait_for(lambda: len(computed()) == 2, "the next firing")
        assert computed()[0]["features"] == 6
        assert set(computed()[1].values()) == {1} and computed()[1]["features"] == 1
        assert (store / "annotations" / "cry" / "south" / "new.lab").exists()

        server.post(f"deployments/{deployments['nightly']['id']}/pause_deployment")
        server.post(f"deployments/{deployments['retrain']['id']}/create_flow_run")
        (run,) = wait_for(lambda: server.finished_runs(deployments["retrain"]), "the retraining")
        assert run["state_type"] == "COMPLETED", run["state"]
    assert any(json.loads(record.read_text())["request"]["retrain"] for record in store.glob("runs/*.json"))


def test_prefect_yaml_deploys_to_work_pools_and_a_worker_evaluates(server, study, tmp_path, monkeypatch):
    workers = json.loads(
        (files("prefect") / "server/api/collections_data/views/aggregate-worker-metadata.json").read_text()
    )
    for package, kind in (("prefect", "process"), ("prefect-kubernetes", "kubernetes")):
        template = workers[package][kind]["default_base_job_configuration"]
        server.post("work_pools/", name=f"cryproc-{kind}", type=kind, base_job_template=template)
    store = shutil.copytree(study.store, tmp_path / "store")
    monkeypatch.chdir(ROOT)
    where = {
        "CRYPROC_INPUT": str(study.cohort),
        "CRYPROC_OUT": str(store),
        "CRYPROC_IMAGE": "cryproc:1",
        "PWD": str(ROOT),
    }
    output(*PREFECT, "--no-prompt", "deploy", "--prefect-file", "flows/prefect.yaml", "--all", env=where)
    for kind in ("process", "kubernetes"):
        deployments = server.deployments(kind)
        assert deployments.keys() == {"nightly", "retrain", "evaluate"}
        assert {(each["work_pool_name"], len(each["schedules"])) for each in deployments.values()} == {
            (f"cryproc-{kind}", 1)
        }
    assert server.deployments("kubernetes")["nightly"]["job_variables"]["image"] == "cryproc:1"

    deployment = server.deployments("process")["evaluate"]
    chosen = deployment["parameters"]["study"] | {"method": "hmm", "config": str(study.config), "workers": 0}
    server.post(f"deployments/{deployment['id']}/create_flow_run", parameters={"study": chosen})
    monkeypatch.chdir(tmp_path)
    output(*PREFECT, "worker", "start", "--pool", "cryproc-process", "--run-once", "--install-policy", "never")
    (run,) = server.finished_runs(deployment)
    assert run["state_name"] == "Completed", run["state"]
    rows = json.loads(server.artifacts(run)["cryproc-metrics"])
    (north,) = [row for row in rows if row["site"] == "north"]
    assert north["evaluation"] == "cross-validation" and 0 < north["f1"] <= 1


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [(["--nightly", "at night"], 2, "not a cron expression"), ([], 1, "Prefect server does not answer")],
)
def test_serve_refuses_what_cannot_work(study, tmp_path, monkeypatch, options, status, message):
    monkeypatch.setenv("PREFECT_API_URL", f"http://me:hunter2@127.0.0.1:{free_port()}/api")
    done = run_command("serve", study.cohort, "--out", tmp_path, *options)
    assert done.returncode == status and message in done.stderr, done.stderr
    assert "hunter2" not in done.stderr


URL = "http://127.0.0.1:4200/api"
CLOUD = "https://api.prefect.cloud/api/accounts/1/workspaces/2"


@pytest.mark.parametrize(
    ("name", "text", "configured"),
    [
        (".env", f"export PREFECT_API_URL='{URL}'", True),
        (".env", f"# PREFECT_API_URL={URL}", False),
        ("prefect.toml", f'api.url = "{URL}"', True),
        ("pyproject.toml", f'[tool.prefect.api]\nurl = "{URL}"', True),
        ("pyproject.toml", "[broken", False),
        ("profiles.toml", f'active = "other"\n[profiles.other]\nPREFECT_API_URL = "{CLOUD}"', False),
        ("profiles.toml", f'active = "ward"\n[profiles.ward]\nPREFECT_API_URL = "{URL}"', True),
        ("profiles.toml", f'active = "other"\n[profiles.other]\n[profiles.ward]\nPREFECT_API_URL = "{URL}"', False),
    ],
)
def test_a_configured_api_is_found_where_prefect_looks(tmp_path, monkeypatch, name, text, configured):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    (tmp_path / name).write_text(text)
    assert prefect_api_configured() == configured
    monkeypatch.setenv("PREFECT_API_URL", "")
    assert not prefect_api_configured()
