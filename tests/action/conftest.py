import pytest

from tests.action.scene import Scene


@pytest.fixture
def scene(project, github, model):
    return Scene(project, github, model)
