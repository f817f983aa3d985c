"""Retakes dashboard.png from 60 days of simulated traffic. Needs Chromium.

.venv/bin/python docs/images/dashboard.py
"""

import datetime
import json
import random
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from evalbot.cli import main as evalbot

PICTURE = Path(__file__).resolve().with_suffix(".png")
FIRST_DAY = datetime.date(2026, 10, 1)
DAYS = 60
DAY_OF_THE_EDIT = 38
BAD_DAYS = {*range(23, 29), 58, 59}
TRAFFIC = {"chat": 450, "email": 300, "voice": 250}


def write_traces(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_config(pattern):
    judge = {"severity": "RISKY", "golden": "golden.jsonl", "rule": {"must_not_match": pattern}}
    Path("evalbot.yml").write_text(json.dumps({"judges": {"handoff": judge | {"max_rate": 0.12}}}))


def golden():
    cells = [("fail", "BAD", 88), ("fail", "fine", 12), ("pass", "BAD", 6), ("pass", "fine", 194)]
    for label, word, count in cells:
        for number in range(count):
            id = f"{label}-{word}-{number}"
            yield {"id": id, "output": id, "label": label}


def traffic(day):
    chance = random.Random(day)
    for channel, count in TRAFFIC.items():
        flag_rate = 0.36 if channel == "voice" and day in BAD_DAYS else 0.08
        for number in range(count):
            output = "BAD" if chance.random() < flag_rate else "fine"
            yield {"id": f"{day}-{channel}-{number}", "channel": channel, "output": output}


def draw_dashboard():
    write_traces("golden.jsonl", golden())
    for day in range(DAYS):
        write_config("BAD" if day < DAY_OF_THE_EDIT else "BAD|WORSE")
        write_traces("live.jsonl", traffic(day))
        date = FIRST_DAY + datetime.timedelta(day)
        command = f"monitor live.jsonl --by channel --date {date} --history history.jsonl --format json"
        if day == DAYS - 1:
            command += " --dashboard index.html"
        CliRunner().invoke(evalbot, command, catch_exceptions=False)


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        draw_dashboard()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 800})
        page.goto(Path("index.html").resolve().as_uri())
        card = page.locator("[data-section=handoff]").bounding_box()
        top = {"x": 0, "y": 0, "width": 1100, "height": card["y"] + card["height"] + 10}
        page.screenshot(path=PICTURE, full_page=True, clip=top)


if __name__ == "__main__":
    main()
