"""Builds the container image without pulling any, and runs commands in it without a container runtime."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.services import ROOT, TOOLS, give_up, output, program

CACHE = TOOLS.parent.resolve() / "images"
_BASE = "localhost/base:bookworm"
NAME = "localhost/cryproc:test"


class Image:
    """As a context manager, a working container of the freshly built image."""

    def __init__(self):
        if os.geteuid() != 0:
            give_up("building the image needs root")
        CACHE.mkdir(parents=True, exist_ok=True)
        storage = CACHE / "storage.conf"
        driver = "overlay" if "overlay" in Path("/proc/filesystems").read_text() else "vfs"  # vfs copies each layer.
        storage.write_text(f'[storage]\ndriver="{driver}"\ngraphroot="{CACHE}/root"\nrunroot="{CACHE}/run"\n')
        self.environment = {"CONTAINERS_STORAGE_CONF": str(storage), "BUILDAH_ISOLATION": "chroot"}

    def __enter__(self):
        if _BASE not in self.buildah("images", "--format", "{{.Name}}:{{.Tag}}"):
            self._make_base()
        wheels = CACHE / "wheels"
        pins = ROOT / "constraints.txt"
        wanted = [ROOT, "hatchling", "async-timeout"]  # The last is needed only by the base's Python, 3.11.2.
        fetched = wheels / pins.name
        if not fetched.exists() or fetched.read_bytes() != pins.read_bytes():
            output(sys.executable, "-m", "pip", "wheel", "-q", "-w", wheels, "-f", wheels, "-c", pins, *wanted)
            shutil.copy(pins, fetched)
        offline = "--no-index --find-links /wheels"
        self.buildah(
            *("bud", "--layers", "--force-rm", "--pull-never"),
            *("--volume", f"{wheels}:/wheels:ro", "--build-arg", f"BASE={_BASE}"),
            *("--build-arg", f"TORCH_SOURCE={offline}", "--build-arg", f"PIP_SOURCE={offline}"),
            *("--file", ROOT / "containers" / "Containerfile", "--tag", NAME, ROOT),
        )
        self._container = self.buildah("from", "--pull-never", NAME).strip()
        return self

    def __exit__(self, *_):
        self.buildah("rm", self._container)

    def buildah(self, *arguments):
        return output(program("buildah"), *arguments, env=self.environment)

    def command(self, words, *, env=None, mounts=None):
        """The command line that runs `words` in the image, as its user. `mounts` maps paths inside to paths outside."""
        options = [f"--env={name}={value}" for name, value in (env or {}).items()]
        options += [f"--volume={outside}:{inside}" for inside, outside in (mounts or {}).items()]
        variables = [f"{name}={value}" for name, value in self.environment.items()]
        return ["env", *variables, program("buildah"), "run", *options, self._container, "--", *map(str, words)]

    def run(self, *words, **options):
        return subprocess.run(self.command(words, **options), capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def _make_base(self):
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            files, archive = Path(folder, "files"), Path(folder, "base.tar")
            output(program("debootstrap"), "--variant=minbase", "--include=python3,python3-venv", "bookworm", files)
            output("tar", "-C", files, "--exclude=*.deb", "-cf", archive, ".")
            podman = [program("podman"), "--events-backend=none", "--cgroup-manager=cgroupfs"]
            output(*podman, "import", archive, _BASE, env=self.environment)
