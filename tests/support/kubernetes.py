"""A real Kubernetes control plane on loopback, and a stand-in for its nodes."""

import base64
import json
import secrets
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.support.services import Service, free_port, output, program, wait_for


class ControlPlane:
    """etcd, the API server and the controller manager: they check manifests and rights, and create pods."""

    def __init__(self, folder):
        self.folder, self.port, self.kubeconfig = folder, free_port(), folder / "kubeconfig"
        self.certificate = folder / "tls.crt"
        self._services = ExitStack()

    def __enter__(self):
        folder, token, key = self.folder, secrets.token_hex(16), self.folder / "tls.key"
        subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", key, "-out", self.certificate]
        output(program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)
        (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        address, etcd = f"https://127.0.0.1:{self.port}", f"http://127.0.0.1:{free_port()}"
        self.kubectl("config", "set-cluster", "t", f"--server={address}", f"--certificate-authority={self.certificate}")
        self.kubectl("config", "set-credentials", "t", f"--token={token}")
        self.kubectl("config", "set-context", "t", "--cluster=t", "--user=t")
        self.kubectl("config", "use-context", "t")
        commands = {
            "etcd": f"""--data-dir={folder}/etcd --listen-client-urls={etcd} --advertise-client-urls={etcd}
                --listen-peer-urls=http://127.0.0.1:{free_port()}""",
            "kube-apiserver": f"""--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
                --endpoint-reconciler-type=none --secure-port={self.port} --tls-cert-file={self.certificate}
                --tls-private-key-file={key} --token-auth-file={folder}/tokens.csv --authorization-mode=RBAC
                --service-account-key-file={key} --service-account-signing-key-file={key}
                --service-account-issuer={address} --service-cluster-ip-range=10.96.0.0/24""",
            "kube-controller-manager": f"""--kubeconfig={self.kubeconfig} --secure-port=0 --leader-elect=false
                --service-account-private-key-file={key} --root-ca-file={self.certificate}
                --flex-volume-plugin-dir={folder}/flex""",
        }
        with ExitStack() as stack:
            for name, options in commands.items():
                stack.enter_context(Service([program(name), *options.split()], folder / f"{name}.log"))
                if name == "kube-apiserver":
                    wait_for(lambda: self.succeeds("get", "--raw=/readyz"), "the API server")
            self._services = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._services.close()

    def kubectl(self, *arguments, stdin=""):
        return output(*self._command(arguments), stdin=stdin)

    def succeeds(self, *arguments):
        return subprocess.run(self._command(arguments), capture_output=True).returncode == 0

    def get(self, namespace, *what):
        """One object, or a list of them."""
        found = json.loads(self.kubectl("get", "-n", namespace, "-o", "json", *what))
        return found.get("items", found)

    def helm(self, *arguments):
        return output(program("helm"), f"--kubeconfig={self.kubeconfig}", *arguments)

    def new_namespace(self):
        """One that admits only pods that meet the `restricted` Pod Security Standard."""
        name = f"test-{secrets.token_hex(4)}"
        self.kubectl("create", "namespace", name)
        self.kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
        wait_for(lambda: self.succeeds("get", "-n", name, "serviceaccount/default"), "the controller manager")
        return name

    def _command(self, arguments):
        return [program("kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/cache", *arguments]


class Node:
    """Does a kubelet's part: runs each pod's command in the image, with the pod's variables and volumes.

    It reports how the command ended, and kills it when the pod is deleted. It enforces no limit or policy.
    """

    def __init__(self, plane, namespace, image, folder):
        self._plane, self._namespace, self._image, self._folder = plane, namespace, image, folder
        self.pods = {}
        """Every pod that was started, by name."""
        self._running = {}

    @contextmanager
    def running(self):
        stop = threading.Event()

        def keep_up():
            while not stop.wait(0.5):
                self._catch_up()

        thread = threading.Thread(target=keep_up)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()
            for process in self._running.values():
                _kill(process)

    def log(self, name):
        return (self._folder / name / "log").read_text()

    def _catch_up(self):
        pods = {pod["metadata"]["name"]: pod for pod in self._plane.get(self._namespace, "pods")}
        for name in pods.keys() - self.pods.keys():
            self._running[name] = self._start(pods[name], self._folder / name)
            self.pods[name] = pods[name]
        for name, process in list(self._running.items()):
            if name not in pods or "deletionTimestamp" in pods[name]["metadata"]:
                _kill(self._running.pop(name))
            elif process.poll() is not None:
                self._report(pods[name], self._running.pop(name).returncode)

    def _start(self, pod, folder):
        (container,) = pod["spec"]["containers"]
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": self._plane.port}
        for source in container.get("envFrom", []):
            env |= self._secret(source["secretRef"]["name"])
        for variable in container.get("env", []):
            section, field = variable["valueFrom"]["fieldRef"]["fieldPath"].split(".")
            env[variable["name"]] = pod[section][field]
        for volume in pod["spec"]["volumes"]:
            (folder / volume["name"]).mkdir(parents=True)
            (folder / volume["name"]).chmod(0o777 if "emptyDir" in volume else 0o755)
            for name, text in self._files(pod, volume).items():
                (folder / volume["name"] / name).write_text(text)
        # /var/run is a link to /run, which buildah would follow out of the image.
        mounts = {m["mountPath"].replace("/var/run/", "/run/"): folder / m["name"] for m in container["volumeMounts"]}
        command = self._image.command([*container["command"], *container["args"]], env=env, mounts=mounts)
        with (folder / "log").open("w") as log:
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def _files(self, pod, volume):
        if "secret" in volume:
            return self._secret(volume["secret"]["secretName"])
        if "configMap" in volume:
            return self._plane.get(self._namespace, "configmap", volume["configMap"]["name"])["data"]
        if "projected" in volume:
            token = self._plane.kubectl("create", "token", "-n", self._namespace, pod["spec"]["serviceAccountName"])
            return {"token": token.strip(), "namespace": self._namespace, "ca.crt": self._plane.certificate.read_text()}
        return {}

    def _secret(self, name):
        data = self._plane.get(self._namespace, "secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def _report(self, pod, exit_code):
        (container,) = pod["spec"]["containers"]
        ended = {key: container[key] for key in ("name", "image")} | {"state": {"terminated": {"exitCode": exit_code}}}
        patch = json.dumps({"status": {"phase": "Failed" if exit_code else "Succeeded", "containerStatuses": [ended]}})
        name = pod["metadata"]["name"]
        self._plane.succeeds("patch", "pod", name, "-n", self._namespace, "--subresource=status", "-p", patch)


def _kill(process):
    if process.poll() is None:
        for child in reversed(psutil.Process(process.pid).children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                child.kill()
    process.wait()
