import pytest

from tests.real.tools import program
from tests.review.client import Review

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 700}}


@pytest.fixture
def review(project):
    """Starts `evalbot review` with the given arguments."""
    return lambda *args: Review(project.spawn("review", "--no-browser", *args))


@pytest.fixture(scope="module")
def browser():
    """One Chromium for a file's tests. Its event loop breaks `asyncio.run`, so ask a model in a process."""
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A script error, or anything that the page's policy blocks, fails the test."""
    faults = []

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))

    with browser.new_context(viewport=SCREENS["desktop"]) as context:
        context.set_default_timeout(15_000)
        context.on("page", watch)
        yield context.new_page()
    assert not faults


@pytest.fixture(params=SCREENS)
def any_screen(request, page):
    """Runs a test at a desktop's width and at a phone's."""
    page.set_viewport_size(SCREENS[request.param])
