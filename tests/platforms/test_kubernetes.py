import json
import os
import subprocess

import pytest

from cryproc.errors import ClusterError, UsageError
from cryproc.execution.executor import Executor
from cryproc.io.location import Location
from cryproc.settings.cluster import ClusterSettings
from tests.platforms import ABOUT_THE_INPUT
from tests.support.cohorts import QUICK_TOML, differences, upload
from tests.support.kubernetes import ControlPlane, Node
from tests.support.services import ROOT, S3_SECRET, program, wait_for

pytestmark = pytest.mark.platform

CHART = ROOT / "infra" / "helm" / "cryproc"
PLAIN = {"image": "cryproc:test", "input": "s3://ward/cohort", "out": "s3://ward/store"}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")) as plane:
        yield plane


@pytest.fixture
def namespace(plane):
    return plane.new_namespace()


def install(plane, namespace, folder, **values):
    (folder / "values.json").write_text(json.dumps(PLAIN | values))
    plane.helm("install", "study", CHART, "-n", namespace, "-f", folder / "values.json")


def test_the_charts_pods_finish_a_cohort_despite_deleted_workers(plane, namespace, image, study, minio, s3, tmp_path):
    keys = [f"--from-literal={name}={value}" for name, value in minio.environment.items()]
    plane.kubectl("create", "secret", "generic", "keys", "-n", namespace, *keys)
    store, settings = f"{s3}/store", f'{QUICK_TOML}[cluster]\ninterface = "lo"\n'
    run = {"input": upload(study.cohort, f"{s3}/cohort"), "out": store, "args": ["--method", "hmm"]}
    install(plane, namespace, tmp_path, **run, settings=settings, secrets=["keys"], workers={"most": 2})

    def ended():
        return {"succeeded", "failed"} & plane.get(namespace, "job/study-1")["status"].keys()

    with Node(plane, namespace, image, tmp_path).running() as node:
        wait_for(lambda: any(Location.parse(f"{store}/features").walk()) or ended(), "the first results", 600)
        plane.kubectl("delete", "pods", "-n", namespace, "-l", "app.kubernetes.io/component=worker")
        outcome = wait_for(ended, "the run", 600)
    driver = next(name for name in node.pods if name.startswith("study-1"))
    assert outcome == {"succeeded"}, node.log(driver)
    assert differences(study.store, store, without=ABOUT_THE_INPUT) == []

    workers = [pod for name, pod in node.pods.items() if name != driver]
    assert len(workers) > 2
    assert not any("projected" in volume for pod in workers for volume in pod["spec"]["volumes"])
    limits = [pod["spec"]["containers"][0]["resources"]["limits"] for pod in workers]
    assert limits == [{"cpu": "1", "memory": str(2 << 30)}] * len(workers)
    policy = plane.get(namespace, "networkpolicy/study")["spec"]["podSelector"]["matchLabels"]
    assert all(policy.items() <= pod["metadata"]["labels"].items() for pod in node.pods.values())
    seen = json.dumps(node.pods) + "".join(map(node.log, node.pods))
    assert S3_SECRET not in seen and "PRIVATE KEY" not in seen

    wait_for(lambda: not plane.get(namespace, "jobs,pods", "-l", "cryproc/run"), "the workers to be removed")
    plane.helm("uninstall", "study", "-n", namespace)
    wait_for(lambda: not plane.get(namespace, "secrets", "-l", "cryproc/run"), "the certificate to be removed")


def test_a_schedule_gives_a_cron_job_with_few_rights(plane, namespace, tmp_path):
    egress = [{"to": [{"ipBlock": {"cidr": "127.0.0.0/8"}}]}]
    volumes = {"volumes": [{"name": "audio", "persistentVolumeClaim": {"claimName": "audio"}}]}
    volumes["volumeMounts"] = [{"name": "audio", "mountPath": "/audio", "readOnly": True}]
    install(plane, namespace, tmp_path, schedule="0 2 * * *", networkPolicy={"egress": egress}, **volumes)
    assert plane.get(namespace, "cronjob/study")["spec"]["concurrencyPolicy"] == "Forbid"
    assert plane.get(namespace, "networkpolicy/study")["spec"]["policyTypes"] == ["Ingress", "Egress"]
    plane.kubectl("create", "job", "now", "--from=cronjob/study", "-n", namespace)
    (pod,) = wait_for(lambda: plane.get(namespace, "pods"), "the driver's pod")
    assert "/audio" in [mount["mountPath"] for mount in pod["spec"]["containers"][0]["volumeMounts"]]

    def may(*action, where=namespace):
        return plane.succeeds("auth", "can-i", *action, "-n", where, f"--as=system:serviceaccount:{namespace}:study")

    assert may("create", "jobs")
    assert not may("create", "jobs", where="default")
    assert not any(may(verb, "secrets") for verb in ("get", "list", "delete"))
    assert not may("create", "pods", "--subresource=exec")


@pytest.mark.parametrize("value", ["image=", "input=s3://key:secret@ward/cohort", "worker.most=2"])
def test_the_chart_refuses_bad_values(value):
    values = [f"--set={name}={text}" for name, text in PLAIN.items()]
    done = subprocess.run([program("helm"), "template", CHART, *values, f"--set={value}"], capture_output=True)
    assert done.returncode and b"schema" in done.stderr


@pytest.fixture
def outside(plane, namespace, monkeypatch):
    """Settings for a driver outside the cluster, which has a kubeconfig."""
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig))

    def settings(wait_s=None, **changes):
        kubernetes = {"image": "cryproc:test", "namespace": namespace} | changes
        return ClusterSettings(interface="lo", wait_s=wait_s, kubernetes=kubernetes)

    yield settings
    wait_for(lambda: not plane.get(namespace, "jobs,pods,secrets"), "the run's objects to be removed")


def test_a_driver_outside_the_cluster_needs_only_an_image(plane, namespace, image, outside, tmp_path):
    with (
        Node(plane, namespace, image, tmp_path).running(),
        Executor("kubernetes", workers=1, settings=outside()) as executor,
    ):
        assert dict(executor.map(lambda _: os.getuid(), [0])) == {0: 10001}


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"wait_s": 5}, r"no worker came within 5 s.*A pod is Pending"), ({"namespace": "missing"}, "404.*missing")],
)
def test_a_cluster_that_delivers_no_workers_says_why(outside, changes, message):
    with (
        Executor("kubernetes", workers=2, settings=outside(**changes)) as executor,
        pytest.raises(ClusterError, match=message),
    ):
        list(executor.map(abs, [1, 2]))


@pytest.mark.parametrize(
    ("worker", "error", "message"),
    [
        ("resources: {limits: {nvidia.com/gpu: 1}}", ClusterError, "A pod is Pending"),
        ("resources: ", ClusterError, "A pod is Pending"),
        ("env: [{name: KEY, value: 12345678}]", UsageError, r"env\.0\.value: Input should be a valid string$"),
    ],
)
def test_a_template_is_taken_as_kubectl_would_or_refused_without_quoting_it(outside, tmp_path, worker, error, message):
    (tmp_path / "pod.yaml").write_text(f"spec:\n  containers:\n    - {worker}\n")
    settings = outside(wait_s=5, pod_template=str(tmp_path / "pod.yaml"))
    with Executor("kubernetes", workers=1, settings=settings) as executor, pytest.raises(error, match=message):
        list(executor.map(abs, [1]))
