"""An exported page, read and answered without a browser."""

import json
import re


def exported(project, *args):
    """The data in the page."""
    assert project.cli("review", "--export", "page.html", *args).exit_code == 0
    return json.loads(re.search(r'id="export"[^>]*>(.*?)</script>', project.read("page.html"))[1])


def answer_all(project, *args, **answer):
    """Exports, and writes the file that the page would save with that answer to every question."""
    data = exported(project, *args)
    questions = [question for each in data["traces"] for question in each["questions"]]
    answers = [question["asked"] | {"judge": question["judge"]} | answer for question in questions]
    file = {"evalbot_answers": 1, "answers": answers}
    file |= {key: data[key] for key in ("rater", "show", "offer")}
    project.write("answers.json", json.dumps(file))
