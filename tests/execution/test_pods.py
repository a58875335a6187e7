import pytest

from cryproc.errors import UsageError
from cryproc.execution.pods import RUN_LABEL, pod_template, worker_job
from cryproc.settings.cluster import KubernetesSettings

TEMPLATE = """
metadata: {name: ignored, labels: {team: nicu}}
spec:
  volumes: [{name: audio, persistentVolumeClaim: {claimName: audio}}]
  containers:
    - image: own:1
      envFrom:
      volumeMounts: [{name: audio, mountPath: /audio}]
"""


def test_a_job_adds_to_the_users_template(tmp_path):
    (tmp_path / "pod.yaml").write_text(TEMPLATE, encoding="utf-8-sig")
    template = pod_template(KubernetesSettings(pod_template=str(tmp_path / "pod.yaml"), secrets=["keys"]))
    for name in ("run-0", "run-1"):
        metadata = {"name": name, "labels": {RUN_LABEL: "run"}}
        pod = worker_job(template, metadata, address="tls://driver:1", cores=2, memory_bytes=1)["spec"]["template"]
    (worker,) = pod["spec"]["containers"]
    assert pod["metadata"] == {"labels": {"team": "nicu", RUN_LABEL: "run"}}
    assert [volume["name"] for volume in pod["spec"]["volumes"]] == ["audio", "certificate"]
    assert (worker["image"], worker["envFrom"]) == ("own:1", [{"secretRef": {"name": "keys"}}])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read"),
        ("", "must describe a pod"),
        ("spec: {containers: []}", "must describe a pod"),
        ("spec: {containers: [{}]}", r"cluster\.kubernetes\.image"),
        ("spec:\n  env: hunter2: x", "not valid YAML near line 2$"),
    ],
)
def test_a_bad_template_is_refused(tmp_path, text, message):
    if text is not None:
        (tmp_path / "pod.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        pod_template(KubernetesSettings(pod_template=str(tmp_path / "pod.yaml")))
