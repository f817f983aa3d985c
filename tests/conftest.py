import os
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.action.scene import Scene
from tests.real.tools import launch_chromium
from tests.standins.claude import Claude
from tests.standins.github import GitHub
from tests.standins.model import Model
from tests.standins.project import Project

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

CLEARED_PREFIXES = ("OPENAI_", "ANTHROPIC_", "EVALBOT_", "GITHUB_", "INPUT_", "RUNNER_")
KEPT = ("EVALBOT_REFERENCE_DATA", "EVALBOT_TEST_TOOLS", "EVALBOT_REQUIRE_TOOLS")


@pytest.fixture(scope="session")
def refusing_url():
    """A loopback port that is held but not listened on, so every connection is refused."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, refusing_url):
    """No test sees a developer's keys, or reaches the public hosts that the SDKs default to."""
    for name in list(os.environ):
        if name == "CI" or (name.startswith(CLEARED_PREFIXES) and name not in KEPT):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{refusing_url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", refusing_url)
    monkeypatch.setenv("GITHUB_API_URL", refusing_url)
    monkeypatch.setenv("GITHUB_GRAPHQL_URL", f"{refusing_url}/graphql")
    monkeypatch.setenv("GITHUB_SERVER_URL", refusing_url)
    monkeypatch.setenv("EVALBOT_PATIENCE", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """No test cuts the power, and flushing each file took a sixth of the Action tests' time."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    yield project
    project.close()


@pytest.fixture
def model(monkeypatch, isolated_environment):
    with Model() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        yield model


@pytest.fixture
def claude(monkeypatch, isolated_environment):
    """It empties OPENAI_BASE_URL, so a test that also gives OpenAI's key must give an address with it."""
    with Claude() as claude:
        for name, value in claude.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield claude


@pytest.fixture
def github(monkeypatch, isolated_environment, tmp_path):
    with GitHub(tmp_path / "github") as github:
        for name, value in github.env.items():
            monkeypatch.setenv(name, value)
        yield github


@pytest.fixture
def scene(project, github, model):
    return Scene(project, github, model)


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("EVALBOT_REFERENCE_DATA")
    if not folder:
        pytest.skip("EVALBOT_REFERENCE_DATA is unset: the public data sets are not part of this repository")
    assert Path(folder).is_dir(), f"EVALBOT_REFERENCE_DATA names {folder}, which is no folder"
    return Path(folder).resolve()


@pytest.fixture
def browser():
    """Playwright on the system's Chromium. One a test: its event loop would break asyncio.run."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield launch_chromium(playwright)
