import pytest

from tests.review.client import Review


@pytest.fixture
def review(project):
    """Starts `evalbot review` with the given arguments."""
    return lambda *args: Review(project.spawn("review", "--no-browser", *args))


@pytest.fixture
def page(browser):
    """A script error, or anything that the page's policy blocks, fails the test."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    yield page
    assert not faults
