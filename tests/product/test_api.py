import asyncio
import subprocess
import sys

import pytest

import evalbot
from tests.scenarios import RUBRIC, golden, set_up
from tests.standins.model import HANG, Completion, verdict


@pytest.fixture
def config(project, model):
    set_up(project, severity="FATAL", failure="The reply is rude.")
    assert evalbot.run(project / "evalbot.yml").status == "pass"
    model.requests.clear()
    return project / "evalbot.yml"


def test_a_judge_judges_and_caches(config, model):
    tone = evalbot.load_judge("tone", config)
    assert tone.judge({"input": "Hi", "output": "BAD"}) == evalbot.Judgement(
        "tone", "fail", "The trace should fail.", "FATAL"
    )
    assert not tone.judge({"input": "Hi", "output": "BAD"})
    assert tone.judge({"input": "Hi", "output": "Fine"}).severity is None
    assert len(model.requests) == 2


def test_async_judgements_run_side_by_side(config):
    tone = evalbot.load_judge("tone", config)

    async def both():
        return await asyncio.gather(
            *(tone.judge_async({"input": "Hi", "output": text}) for text in ("BAD", "Fine"))
        )

    assert [judgement.passed for judgement in asyncio.run(both())] == [False, True]


def test_no_verdict_is_an_exception(config, model, monkeypatch):
    tone = evalbot.load_judge("tone", config)
    model.reply = lambda request: Completion(refusal="No.")
    with pytest.raises(evalbot.NoVerdict, match="refused"):
        tone.judge({"input": "Hi", "output": "Fine"})
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(evalbot.NoVerdict, match="OPENAI_API_KEY"):
        tone.judge({"input": "Hi", "output": "Fine"})
    with pytest.raises(evalbot.InputError, match="nothing in"):
        tone.judge({"text": "Fine"})
    with pytest.raises(evalbot.InputError, match="traces with `output`"):
        tone.judge({"input": "Hi", "answer": "BAD"})


@pytest.mark.parametrize(
    ("rows", "keys", "words"),
    [
        (golden(), {}, "has no verdict on 8 traces"),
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
        "def test_kind(evalbot): evalbot.assert_passes('tone', {'input': 'Hi', 'output': 'Fine'})\n"
        "def test_rude(evalbot): evalbot.assert_passes('tone', {'input': 'Hi', 'output': 'BAD'})\n",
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


def test_the_blocking_calls_work_inside_a_running_loop(config):
    async def notebook():
        tone = evalbot.load_judge("tone", config)
        return tone.judge({"input": "Hi", "output": "BAD"}).verdict, evalbot.run(config, fresh=True).status

    assert asyncio.run(notebook()) == ("fail", "pass")


def test_many_async_judgements_keep_to_the_default_concurrency(config, model):
    tone, model.delay = evalbot.load_judge("tone", config), 0.2

    async def many():
        return await asyncio.gather(
            *(tone.judge_async({"input": "Hi", "output": f"Fine {n}"}) for n in range(24))
        )

    assert all(asyncio.run(many()))
    assert model.peak_concurrency <= 16


def test_the_timeout_comes_from_the_environment(config, model, monkeypatch):
    monkeypatch.setenv("EVALBOT_TIMEOUT", "0.1")
    model.reply = lambda request: HANG
    with pytest.raises(evalbot.NoVerdict, match=r"nothing for 0\.1 s"):
        evalbot.load_judge("tone", config).judge({"input": "Hi", "output": "Fine"})


@pytest.mark.parametrize("trace", ["Fine", {"output": object()}])
def test_what_is_no_trace_is_an_input_error(config, trace):
    with pytest.raises(evalbot.InputError, match="not a trace"):
        evalbot.load_judge("tone", config).judge(trace)


@pytest.mark.parametrize("quote", ["golden", "all"])
def test_quote_governs_what_pytest_logs_on_github(project, model, config, monkeypatch, quote):
    project.write("evalbot.yml", project.read("evalbot.yml") + f"quote: {quote}\n")
    project.write(
        "test_app.py",
        "def test_a(evalbot): evalbot.assert_passes('tone', {'input': '', 'output': 'BAD secret'.upper()})\n"
        "def test_b(evalbot): evalbot.assert_passes('tone', {'input': '', 'output': 'secret'.upper()})\n",
    )
    model.reply = lambda r: verdict("fail", r.last) if "BAD" in r.last else Completion(r.last)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    ran = subprocess.run([sys.executable, "-m", "pytest"], cwd=project.root, capture_output=True, text=True)
    assert "2 failed" in ran.stdout
    assert ("SECRET" in ran.stdout) == (quote == "all")
