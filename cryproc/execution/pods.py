"""The Kubernetes Job of one allocation. It names Secrets and holds no key."""

import copy
from pathlib import Path
from typing import Any

from cryproc.errors import UsageError
from cryproc.execution.certificate import FILE_NAME
from cryproc.settings.cluster import KubernetesSettings

Manifest = dict[str, Any]

RUN_LABEL = "cryproc/run"
_USER_ID = 10001  # As in containers/Containerfile.
_CERTIFICATE_FOLDER = "/etc/cryproc-run"
_KEEP_FINISHED_S = 300


def pod_template(settings: KubernetesSettings) -> Manifest:
    """The user's template over defaults that meet the `restricted` Pod Security Standard."""
    template = _read(settings.pod_template) if settings.pod_template else {"spec": {"containers": [{}]}}
    spec, worker = template["spec"], template["spec"]["containers"][0]
    if settings.image:
        worker["image"] = settings.image
    if "image" not in worker:
        raise UsageError(
            "`--cluster kubernetes` needs the setting cluster.kubernetes.image, or a pod template with one"
        )
    spec.setdefault("automountServiceAccountToken", False)
    spec.setdefault("enableServiceLinks", False)
    spec.setdefault(
        "securityContext",
        {"runAsNonRoot": True, "runAsUser": _USER_ID, "seccompProfile": {"type": "RuntimeDefault"}},
    )
    worker.setdefault("name", "worker")
    worker.setdefault("securityContext", {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}})
    _extend(worker, "envFrom", [{"secretRef": {"name": name}} for name in settings.secrets])
    return template


def worker_job(template: Manifest, metadata: Manifest, *, address: str, cores: int, memory_bytes: int) -> Manifest:
    """A Job of one pod, which mounts the Secret that is named after its run."""
    pod = copy.deepcopy(template)
    spec, worker = pod["spec"], pod["spec"]["containers"][0]
    pod.setdefault("metadata", {}).setdefault("labels", {}).update(metadata["labels"])
    spec["restartPolicy"] = "Never"
    _extend(spec, "volumes", [{"name": "certificate", "secret": {"secretName": metadata["labels"][RUN_LABEL]}}])
    _extend(worker, "volumeMounts", [{"name": "certificate", "mountPath": _CERTIFICATE_FOLDER, "readOnly": True}])
    worker["command"] = ["python", "-P", "-m", "cryproc.execution.worker"]
    worker["args"] = [address, "--name", metadata["name"], "--processes", str(cores)]
    worker["args"] += ["--certificate", f"{_CERTIFICATE_FOLDER}/{FILE_NAME}"]
    worker["terminationMessagePolicy"] = "FallbackToLogsOnError"
    resources = worker["resources"] = worker.get("resources") or {}
    for bound in ("requests", "limits"):  # kubectl takes a number for a quantity; the Python client only text.
        amounts = (resources.get(bound) or {}) | {"cpu": cores, "memory": memory_bytes}
        resources[bound] = {resource: str(amount) for resource, amount in amounts.items()}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {"backoffLimit": 0, "ttlSecondsAfterFinished": _KEEP_FINISHED_S, "template": pod},
    }


def _extend(manifest: Manifest, key: str, items: list[Manifest]) -> None:
    manifest[key] = [*(manifest.get(key) or []), *items]


def _read(path: str) -> Manifest:
    import yaml

    try:
        document = yaml.safe_load(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read cluster.kubernetes.pod_template: {error}") from error
    except yaml.YAMLError as error:  # Its own text quotes the file, which may hold a key.
        line = f" near line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise UsageError(f"{path} is not valid YAML{line}") from None
    match document:
        case {"spec": {"containers": [dict(), *_]} as spec}:
            given = document.get("metadata") or {}
            return {"metadata": {key: given[key] for key in ("labels", "annotations") if given.get(key)}, "spec": spec}
    raise UsageError(f"{path} must describe a pod: `spec.containers` with the worker first")
