"""A real Prefect server on loopback."""

import sys

import urllib3

from tests.support.services import Service, answers, free_port

PREFECT = [sys.executable, "-m", "prefect"]


class PrefectServer(Service):
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/api"
        super().__init__(
            [*PREFECT, "server", "start", "--host", "127.0.0.1", "--port", port, "--analytics-off", "--no-ui"],
            folder / "prefect.log",
            ready=lambda: answers(f"{self.url}/health"),
            env={"PREFECT_HOME": str(folder)},
        )

    def post(self, path, **body):
        retries = urllib3.Retry(10, allowed_methods=None, status_forcelist=[503], backoff_factor=0.2)  # SQLite is busy.
        answer = urllib3.request("POST", f"{self.url}/{path}", json=body, retries=retries, timeout=120)
        assert answer.status < 300, answer.data
        return answer.json()

    def finished_runs(self, deployment):
        """Of a deployment as the server describes it, oldest first."""
        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        which = {"id": {"any_": [deployment["id"]]}}
        return self.post("flow_runs/filter", deployments=which, flow_runs=ended, sort="START_TIME_ASC")

    def deployments(self, name):
        """Those of this name, by the name of their flow function."""
        found = self.post("deployments/filter", deployments={"name": {"any_": [name]}})
        return {each["entrypoint"].replace(":", ".").rpartition(".")[2]: each for each in found}

    def artifacts(self, run):
        found = self.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
        return {artifact["key"]: artifact["data"] for artifact in found}

    def tasks(self, run):
        return self.post("task_runs/filter", flow_runs={"id": {"any_": [run["id"]]}})
