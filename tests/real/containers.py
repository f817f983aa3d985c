"""podman and buildah, set up to work with no daemon and no registry, in a store of the tests' own."""

import os
import tempfile
import uuid
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from tests.real.tools import ROOT, TOOLS, download, run, service

# The defaults are above what a sandboxed machine may grant.
ULIMITS = ["nofile=20000:20000", "nproc=4096:4096"]
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"

# The host's network, so that a container reaches the stand-ins on loopback. crun refuses hybrid cgroups.
CONTAINERS_CONF = f"""
[containers]
default_ulimits = {ULIMITS}
netns = "host"
[engine]
runtime = "runc"
"""
STORAGE_CONF = f"""
[storage]
driver = "overlay"
graphroot = "{TOOLS / "containers"}"
runroot = "/run/evalbot-test-containers"
"""
RUNNER_DOCKERFILE = """
ARG BASE
FROM ${BASE}
RUN apt-get update -q && apt-get install -qy --no-install-recommends git nodejs
"""


class Containers:
    def __init__(self, folder):
        archive = download("base.tar")
        self.folder = folder
        (folder / "containers.conf").write_text(CONTAINERS_CONF)
        (folder / "storage.conf").write_text(STORAGE_CONF)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "CONTAINERS_CONF": str(folder / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        }
        self.base = f"localhost/evalbot-base:{archive.stat().st_mtime_ns}"
        if self.podman("image", "exists", self.base, check=False).returncode:
            settings = [
                "PATH=/usr/sbin:/usr/bin",
                f"PIP_CERT={CERTIFICATES}",
                f"SSL_CERT_FILE={CERTIFICATES}",
            ]
            self.podman("import", *(f"--change=ENV {setting}" for setting in settings), archive, self.base)

    def podman(self, *args, **options):
        return run("podman", *args, env=self.env, **options)

    @cached_property
    def runner_image(self):
        """Stands in for a hosted runner, which has git and Node. It is built once, and kept."""
        name = self.base.replace("evalbot-base", "evalbot-runner")
        if self.podman("image", "exists", name, check=False).returncode:
            context = self.folder / "runner"
            context.mkdir()
            (context / "Dockerfile").write_text(RUNNER_DOCKERFILE)
            self._build(name, context)
        return name

    @contextmanager
    def build(self):
        """The project's Dockerfile, built on the stand-in base."""
        image = Image(self, f"localhost/evalbot:{uuid.uuid4().hex}")
        self._build(image.name, ROOT)
        try:
            yield image
        finally:
            self.podman("rmi", image.name, check=False)

    def _build(self, name, context):
        flags = ["--layers", "--pull-never", "--isolation=chroot", f"--build-arg=BASE={self.base}"]
        flags += [f"--ulimit={limit}" for limit in ULIMITS]
        run("buildah", "bud", *flags, "--tag", name, context, env=self.env)

    @contextmanager
    def docker_api(self):
        """A value for DOCKER_HOST. The socket has a folder of its own, because its path must be short."""
        with tempfile.TemporaryDirectory() as folder:
            socket = Path(folder, "podman.sock")
            command = ["podman", "system", "service", "--time=0", f"unix://{socket}"]
            with service(*command, env=self.env, log=self.folder / "log", ready=socket.exists):
                yield f"unix://{socket}"


class Image:
    def __init__(self, containers, name):
        self.containers = containers
        self.name = name

    def run(self, *args, workspace=None, env=None, entrypoint=None):
        """Run evalbot in the image, with no runner. Returns the finished process."""
        flags = [f"--env={name}={value}" for name, value in (env or {}).items()]
        if workspace:
            flags += [f"--volume={workspace.root}:/github/workspace", "--workdir=/github/workspace"]
        if entrypoint:
            flags.append(f"--entrypoint={entrypoint}")
        return self.containers.podman("run", "--rm", "--pull=never", *flags, self.name, *args, check=False)
