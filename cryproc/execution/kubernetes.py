"""Workers in plain Kubernetes Jobs, which dial a scheduler in the driver. No operator is needed."""

import itertools
import json
import os
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cryproc.errors import ClusterError, InputProblems, UsageError
from cryproc.execution.batch import BatchCluster
from cryproc.execution.cluster import private_folder
from cryproc.execution.pods import RUN_LABEL, Manifest, pod_template, worker_job
from cryproc.settings.cluster import ClusterSettings

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_ANSWER_S = 30


class KubernetesCluster(BatchCluster):
    """If `CRYPROC_POD_NAME` and `CRYPROC_POD_UID` name the driver's pod, that pod owns what the run creates."""

    WAIT_S = 600

    def __init__(self, workers: int | None, settings: ClusterSettings) -> None:
        kubernetes = settings.kubernetes
        super().__init__(workers, settings, cores=kubernetes.cores, memory_gb=kubernetes.memory_gb)
        self._template = pod_template(kubernetes)
        self._prepared = False
        self._numbers = itertools.count()

    def make_folder(self, stack: AsyncExitStack) -> Path:
        return private_folder(stack)

    def prepare(self, address: str, certificate: Path) -> None:
        from kubernetes import client

        self._address = address
        api, own_namespace = _log_in()
        self._namespace = self.settings.kubernetes.namespace or own_namespace
        self._core, self._batch = client.CoreV1Api(api), client.BatchV1Api(api)
        self._owners = []
        if (uid := os.environ.get("CRYPROC_POD_UID")) and self._namespace == own_namespace:
            self._owners = [{"apiVersion": "v1", "kind": "Pod", "name": os.environ["CRYPROC_POD_NAME"], "uid": uid}]
        secret = {"metadata": self._metadata(self.name), "stringData": {certificate.name: certificate.read_text()}}
        self._call(self._core.create_namespaced_secret, body=secret)
        self._prepared = True

    def submit(self) -> str:
        name = f"{self.name}-{next(self._numbers)}"
        size = {"cores": self.cores, "memory_bytes": self.memory_bytes}
        job = worker_job(self._template, self._metadata(name), address=self._address, **size)
        try:
            self._call(self._batch.create_namespaced_job, body=job)
        except ValidationError as error:  # The client's own text quotes the values, which may be keys.
            fields = {".".join(map(str, problem["loc"])): problem["msg"] for problem in error.errors()}
            raise InputProblems(
                f"cluster.kubernetes.pod_template: {field.removeprefix('body.spec.template.')}: {why}"
                for field, why in fields.items()
            ) from None
        return name

    def alive(self) -> set[str]:
        jobs = self._listed(self._batch.list_namespaced_job)
        return {job["metadata"]["name"] for job in jobs if not {"failed", "succeeded"} & job["status"].keys()}

    def release(self, name: str) -> None:
        self._delete_jobs(field_selector=f"metadata.name={name}")

    def release_all(self) -> None:
        if self._prepared:
            self._delete_jobs()
            if not self._owners:  # Else it goes with the pod, which then needs no right to delete Secrets.
                self._call(self._core.delete_namespaced_secret, name=self.name)

    def explain(self) -> str:
        pods = self._listed(self._core.list_namespaced_pod)
        if not pods:
            return f"No pod was created; `kubectl -n {self._namespace} describe jobs -l {self._selector}` says why."
        return "\n".join(sorted({_state(pod["status"]) for pod in pods})[:5])

    @property
    def _selector(self) -> str:
        return f"{RUN_LABEL}={self.name}"

    def _metadata(self, name: str) -> Manifest:
        labels = {RUN_LABEL: self.name, "app.kubernetes.io/name": "cryproc", "app.kubernetes.io/component": "worker"}
        return {"name": name, "labels": labels, "ownerReferences": self._owners}

    def _listed(self, method: Callable[..., Any]) -> list[Manifest]:
        return self._call(method, label_selector=self._selector)["items"]

    def _delete_jobs(self, **selection: str) -> None:
        method = self._batch.delete_collection_namespaced_job
        self._call(method, label_selector=self._selector, propagation_policy="Background", **selection)

    def _call(self, method: Callable[..., Any], **arguments: Any) -> Manifest:
        from kubernetes.client import ApiException
        from urllib3.exceptions import HTTPError

        try:
            answer = method(namespace=self._namespace, _preload_content=False, _request_timeout=_ANSWER_S, **arguments)
            return json.loads(answer.data)
        except ApiException as error:
            raise ClusterError(f"Kubernetes answered {error.status} {error.reason}: {error.body}") from None
        except HTTPError as error:
            raise ClusterError(f"cannot reach Kubernetes: {error}") from None


def _log_in() -> tuple[Any, str]:
    """An API client and its default namespace: from a kubeconfig if there is one, as for kubectl, else the pod's."""
    from kubernetes import client, config

    configuration = client.Configuration()
    kubeconfig = os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())
    try:
        if any(Path(file).is_file() for file in kubeconfig.split(os.pathsep)):
            config.load_kube_config(kubeconfig, client_configuration=configuration)
            namespace = config.list_kube_config_contexts(kubeconfig)[1]["context"].get("namespace", "default")
        else:
            config.load_incluster_config(configuration)
            namespace = _OWN_NAMESPACE.read_text().strip()
    except config.ConfigException as error:
        raise UsageError(f"`--cluster kubernetes` needs a kubeconfig, or to run in a pod: {error}") from None
    return client.ApiClient(configuration), namespace


def _state(status: Manifest) -> str:
    """A pod's phase with every reason that Kubernetes gives for it."""
    states = [state for container in status.get("containerStatuses", []) for state in container["state"].values()]
    details = [
        each[key] for each in status.get("conditions", []) + states for key in ("reason", "message") if key in each
    ]
    return f"A pod is {status['phase']}. {' '.join(details)}".strip()
