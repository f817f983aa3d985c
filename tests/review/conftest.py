import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.real.tools import launch_chromium
from tests.review.client import Review
from tests.review.forking import ReviewProcess

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 700}}


@pytest.fixture
def project(project):
    """Runs commands in a thread, because the browser's event loop would break `asyncio.run` in this one."""
    run_here = project.cli
    with ThreadPoolExecutor(1) as thread:
        project.cli = lambda *args, **options: thread.submit(run_here, *args, **options).result()
        yield project


@pytest.fixture
def review(project):
    """Starts `evalbot review` with the given arguments."""
    processes = []

    def start(*args):
        processes.append(ReviewProcess(project.root, args))
        return Review(processes[-1])

    yield start
    for process in processes:
        process.stop()


@pytest.fixture(scope="module")
def browser():
    """One Chromium for a file's tests."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """A script error, or anything that the page's policy blocks, fails the test."""
    faults = []

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))

    with browser.new_context(viewport=SCREENS["desktop"]) as context:
        context.set_default_timeout(60_000)
        context.on("page", watch)
        yield context.new_page()
    assert not faults


@pytest.fixture(params=SCREENS)
def any_screen(request, page):
    """Runs a test at a desktop's width and at a phone's."""
    page.set_viewport_size(SCREENS[request.param])


@pytest.fixture(scope="session")
def conversations():
    """Eight long conversations with tool calls: tau-bench's where the data is there, else made-up ones."""
    folder = os.environ.get("EVALBOT_REFERENCE_DATA")
    if not folder:
        return [_made_up_conversation(number) for number in range(8)]
    runs = json.loads((Path(folder) / "tau-bench" / "gpt-4o-airline.json").read_text("utf-8"))
    return [run["traj"] for run in runs[:8]]


def _made_up_conversation(number):
    messages = [{"role": "system", "content": "# Policy\n\n" + "- Confirm before you act.\n" * 40}]
    for step in range(12):
        call = {
            "id": f"c{step}",
            "function": {"name": "get_user_details", "arguments": f'{{"page": {step}}}'},
        }
        messages += [
            {"role": "user", "content": f"Question {step} about booking {number}"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{step}", "content": json.dumps({"seat": step})},
            {"role": "assistant", "content": f"Your seat is **{step}A**."},
        ]
    return messages
