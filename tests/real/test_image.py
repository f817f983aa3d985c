import json
import re
import tomllib

import pytest

from tests.real.tools import ROOT

pytestmark = pytest.mark.container

LOCKED = tomllib.loads((ROOT / "uv.lock").read_text())["package"]


def evaluate(image, expression):
    code = f"import glob, json; from importlib import metadata; print(json.dumps({expression}))"
    done = image.run("-I", "-c", code, entrypoint="python")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_it_holds_the_locked_versions_and_only_what_the_action_needs(image):
    listed = evaluate(image, "{found.name: found.version for found in metadata.distributions()}")
    installed = {re.sub(r"[_.]", "-", name).lower(): version for name, version in listed.items()}
    assert set(installed.items()) <= {(package["name"], package["version"]) for package in LOCKED}
    assert {"evalbot", "openai", "pygithub", "jinja2"} <= installed.keys()
    left_out = {"pandas", "numpy", "pyarrow", "flask", "werkzeug", "cryptography", "pip", "uv", "pytest"}
    assert not left_out & installed.keys()


def test_every_module_is_precompiled(image):
    sources, compiled = evaluate(
        image, "[len(glob.glob('/opt/evalbot/lib/**/*.' + end, recursive=True)) for end in ('py', 'pyc')]"
    )
    assert compiled == sources > 0


def test_a_module_in_the_checkout_does_not_shadow_a_library(image, project):
    project.write("click.py", "raise SystemExit('the checkout ran')")
    done = image.run("--version", workspace=project)
    assert (done.returncode, done.stderr) == (0, "")
    assert "version" in done.stdout
