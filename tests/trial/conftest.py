import pytest

from tests.trial.shop import Shop


@pytest.fixture
def shop(project):
    return Shop(project)
