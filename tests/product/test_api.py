import asyncio
import subprocess
import sys

import pytest

import evalbot
from tests.scenarios import RUBRIC, golden, set_up
from tests.standins.model import Completion


@pytest.fixture
def config(project, model):
    set_up(project, severity="FATAL", failure="The reply is rude.")
    assert evalbot.run(project / "evalbot.yml").status == "pass"
    model.requests.clear()
    return project / "evalbot.yml"


def test_a_judge_judges_and_caches(config, model):
    tone = evalbot.load_judge("tone", config)
    assert tone.judge({"output": "BAD"}) == evalbot.Judgement(
        "tone", "fail", "The trace should fail.", "FATAL"
    )
    assert not tone.judge({"output": "BAD"})
    assert tone.judge({"output": "Fine"}).severity is None
    assert len(model.requests) == 2


def test_async_judgements_run_side_by_side(config):
    tone = evalbot.load_judge("tone", config)

    async def both():
        return await asyncio.gather(*(tone.judge_async({"output": text}) for text in ("BAD", "Fine")))

    assert [judgement.passed for judgement in asyncio.run(both())] == [False, True]


def test_no_verdict_is_an_exception(config, model, monkeypatch):
    tone = evalbot.load_judge("tone", config)
    model.reply = lambda request: Completion(refusal="No.")
    with pytest.raises(evalbot.NoVerdict, match="refused"):
        tone.judge({"output": "Fine"})
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(evalbot.NoVerdict, match="OPENAI_API_KEY"):
        tone.judge({"output": "Fine"})
    with pytest.raises(evalbot.InputError, match="nothing in"):
        tone.judge({"text": "Fine"})


@pytest.mark.parametrize(
    ("rows", "keys", "words"),
    [
        (golden(), {}, "stale"),
        (golden(missed=1), {"kind": "rule"}, "1 missed"),
        (golden(), {"gate": False}, "draft"),
    ],
)
def test_a_judge_that_is_not_aligned_is_refused(project, rows, keys, words):
    set_up(project, rows, **keys)
    with pytest.raises(evalbot.JudgeNotAligned, match=words):
        evalbot.load_judge("tone", project / "evalbot.yml")
    assert evalbot.load_judge("tone", project / "evalbot.yml", require_aligned=False).name == "tone"
    assert evalbot.check(project / "evalbot.yml").judges[0].status != "pass"


def test_the_pytest_fixture(project, model, config):
    project.write(
        "test_app.py",
        "def test_kind(evalbot): evalbot.assert_passes('tone', {'output': 'Fine'})\n"
        "def test_rude(evalbot): evalbot.assert_passes('tone', {'output': 'BAD'})\n",
    )

    def run_pytest():
        return subprocess.run(
            [sys.executable, "-m", "pytest"], cwd=project.root, capture_output=True, text=True
        ).stdout

    for _ in range(2):
        output = run_pytest()
        assert "1 failed, 1 passed" in output
        assert "FATAL: `tone` fails this trace. The reply is rude." in output
        assert "Reasoning: The trace should fail." in output
    assert len(model.requests) == 2
    project.write("tone.md", RUBRIC + "Changed.")
    output = run_pytest()
    assert "2 failed" in output
    assert "the rubric changed" in output
