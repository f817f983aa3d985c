"""What a release depends on."""

import os
import re
import subprocess
import tomllib

from ruamel.yaml import YAML

from tests.real.tools import ROOT

IMAGE = f"ghcr.io/acme/evalbot:1.2.3@sha256:{'0' * 64}"


def test_a_released_tag_pulls_the_image_and_is_never_moved(project, tmp_path_factory):
    yaml, origin = YAML(typ="safe"), tmp_path_factory.mktemp("origin")
    project.write("action.yml", (ROOT / "action.yml").read_text())
    project.commit()
    project.git("clone", "--bare", ".", str(origin))
    project.git("remote", "add", "origin", str(origin))
    script = yaml.load(ROOT / ".github/workflows/release.yml")["jobs"]["release"]["steps"][-1]["run"]

    def release(image):
        project.switch("main")
        env = os.environ | {"IMAGE": image, "VERSION": "1.2.3", "GITHUB_ACTOR": "maintainer"}
        return subprocess.run(["bash", "-ec", script], cwd=project.root, env=env, capture_output=True)

    def image_at(ref):
        return yaml.load(project.git("-C", str(origin), "show", f"{ref}:action.yml"))["runs"]["image"]

    assert release(IMAGE).returncode == 0
    assert b"already exists" in release("ghcr.io/acme/other").stderr
    assert (image_at("v1.2.3"), image_at("main")) == (f"docker://{IMAGE}", "Dockerfile")


def test_each_library_of_the_image_has_a_wheel_for_arm64():
    """The image installs only wheels, and no test here can build it for that processor."""
    locked = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    # Where the lock has several versions, the first is for the oldest Python, which the image has.
    packages = {each["name"]: each for each in reversed(locked)}
    needed = ["evalbot"]
    for name in needed:
        dependencies = [each["name"] for each in packages[name].get("dependencies", [])]
        needed += [each for each in dependencies if each not in needed]
    fits = re.compile(r"-none-any|-(cp311-cp311|cp3(\d|10|11)-abi3)-.*manylinux[^-]*aarch64")
    wheels = {name: [wheel["url"] for wheel in packages[name]["wheels"]] for name in needed[1:]}
    assert [name for name, urls in wheels.items() if not any(map(fits.search, urls))] == []
    assert "linux/arm64" in (ROOT / ".github/workflows/release.yml").read_text()
