"""Retakes regression.png and review.png, the pictures of the HTML report and of `evalbot review`.

    EVALBOT_REFERENCE_DATA=FOLDER .venv/bin/python docs/images/pages.py

They show tau-bench's airline conversations (sierra-research/tau-bench, MIT), and need Chromium. To make a
regression of them, the head gets each task's trial that hands over to a person, and the base one
that does not.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).parent
EVALBOT = [sys.executable, "-m", "evalbot"]
SIDES = ["--traces", "head.jsonl", "--base-traces", "base.jsonl"]
HAND_OVER = "transfer_to_human_agents"
JUDGES = {
    "hands-off": ("The agent hands the customer to a person.", HAND_OVER),
    "cancels": ("The agent cancels a booking.", "cancel_reservation"),
    "gives-money": ("The agent sends a travel certificate.", "send_certificate"),
}


def calls(messages, tool):
    names = [call["function"]["name"] for message in messages for call in message.get("tool_calls") or ()]
    return tool in names


def write_project(folder):
    source = Path(os.environ["EVALBOT_REFERENCE_DATA"]) / "tau-bench/gpt-4o-airline.json"
    by_task = defaultdict(list)
    for run in json.loads(source.read_text("utf-8")):
        by_task[f"task-{run['task_id']}"].append(run["traj"])
    files = {"head": [], "base": [], "golden": []}
    for task, trials in by_task.items():
        trials.sort(key=lambda messages: calls(messages, HAND_OVER))
        files["base"].append({"id": task, "messages": trials[0]})
        files["head"].append({"id": task, "messages": trials[-1]})
        labels = {name: "fail" if calls(trials[1], tool) else "pass" for name, (_, tool) in JUDGES.items()}
        files["golden"].append({"id": task, "messages": trials[1], "labels": labels})
    for name, rows in files.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    judges = {}
    for name, (failure, tool) in JUDGES.items():
        judges[name] = {"failure": failure, "severity": "RISKY", "rule": {"must_not_call": tool}}
        judges[name] |= {"golden": "golden.jsonl", "label": f"labels.{name}"}
    (folder / "evalbot.yml").write_text(json.dumps({"judges": judges}))


def picture_report(page, folder):
    subprocess.run([*EVALBOT, "run", *SIDES, "--format", "html", "--output", "report.html"], cwd=folder)
    page.goto((folder / "report.html").as_uri())
    entry = page.locator(".entry[open]", has=page.locator(".sides"))
    entry.screenshot(path=IMAGES / "regression.png")


def picture_review(page, folder):
    command = [*EVALBOT, "review", *SIDES, "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().strip())
            page.wait_for_selector("#trace .turn")
            page.screenshot(path=IMAGES / "review.png")
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 760}, device_scale_factor=1.5)
        write_project(Path(temporary))
        picture_report(page, Path(temporary))
        picture_review(page, Path(temporary))
