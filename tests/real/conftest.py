import pytest

from tests.real.containers import Containers
from tests.real.ollama import serve_ollama
from tests.real.runner import Runner


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    with serve_ollama(tmp_path_factory.mktemp("ollama")) as ollama:
        yield ollama


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    with Containers(tmp_path_factory.mktemp("containers")).build() as image:
        yield image


@pytest.fixture(scope="session")
def docker_host(image):
    with image.containers.docker_api() as address:
        yield address


@pytest.fixture
def runner(tmp_path, github, image, docker_host):
    return Runner(tmp_path / "runner", github, image, docker_host)
