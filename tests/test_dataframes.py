import json
import sys
import threading

import numpy
import pandas
import pytest

import evalbot
from tests.scenarios import golden, judge, report, set_up, trace
from tests.standins.model import Completion, verdict


@pytest.fixture
def tone(project, model):
    set_up(project)
    evalbot.run(project / "evalbot.yml")
    model.requests.clear()
    return evalbot.load_judge("tone", project / "evalbot.yml")


def test_a_result_has_a_row_for_each_trace_and_judge(project):
    others = [trace("t", "fail", split="train"), trace("u", "", "pass"), trace("e", "pass", tool="UNKNOWN")]
    set_up(project, [*golden(1, 1, 0, 1), *others])
    project.config({"model": "judge-1", "judges": {"tool": judge("verdict"), "unasked": judge()}})
    result = evalbot.check(project / "evalbot.yml")
    frame = result.to_pandas().set_index(["judge", "id"]).fillna("")
    assert frame.loc["tool", ["label", "verdict", "cell", "severity", "error"]].to_numpy().tolist() == [
        ["fail", "fail", "caught", "", ""],
        ["fail", "pass", "missed", "RISKY", ""],
        ["pass", "pass", "cleared", "", ""],
        ["fail", "", "", "", ""],
        ["", "", "", "", ""],
        ["pass", "", "", "", "the verdict in `tool` is neither a pass nor a fail"],
    ]
    assert frame.loc["unasked", "error"].value_counts().to_dict() == {"no current verdict": 4, "": 2}
    assert json.loads(result.model_dump_json()) == report(project, "check")


def test_a_frame_is_judged_concurrently_and_keeps_its_index(tone, model):
    together = threading.Barrier(3, timeout=20)

    def reply(request):
        together.wait()
        return verdict("fail" if "BAD" in request.text else "pass")

    model.reply = reply
    traces = pandas.DataFrame({"input": "Hi", "output": ["BAD", "Fine", "Good"]}, index=["x", "y", "x"])
    judged = tone.judge_frame(traces)
    assert list(judged.index) == ["x", "y", "x"]
    assert (judged["verdict"].tolist(), judged["passed"].tolist()) == (
        ["fail", "pass", "pass"],
        [False, True, True],
    )


def test_a_row_is_the_trace_that_its_mapping_is(tone, model):
    messages = [{"role": "assistant", "content": "BAD"}]
    traces = [{"messages": numpy.array(messages), "n": 1}, {"input": "Hi", "output": "Fine"}]
    tone.judge_frame(pandas.DataFrame(traces))
    assert not tone.judge({"messages": messages}) and tone.judge({"input": "Hi", "output": "Fine"})
    assert len(model.requests) == 2


def test_a_row_without_a_verdict_has_not_passed(tone, model):
    model.reply = lambda request: Completion("no idea") if "odd" in request.text else verdict("pass")
    judged = tone.judge_frame(pandas.DataFrame({"input": "Hi", "output": ["Fine", "odd", None]}))
    assert (judged["passed"].tolist(), judged["error"].notna().tolist()) == (
        [True, False, False],
        [False, True, True],
    )
    assert tone.judge_frame(pandas.DataFrame({"output": []})).empty


def test_a_message_says_that_pandas_is_missing(project, monkeypatch):
    set_up(project, kind="rule")
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        evalbot.check(project / "evalbot.yml").to_pandas()


def test_a_row_that_lacks_its_reply_has_not_passed(tone):
    judged = tone.judge_frame(pandas.DataFrame({"input": ["Hi", "Ho"], "output": ["Fine", pandas.NA]}))
    assert (judged["passed"].tolist(), "never replied" in judged["error"][1]) == ([True, False], True)


def test_a_column_of_any_of_pandass_types_may_stand_beside_the_text(tone):
    month, band = pandas.period_range("2026-01", periods=1, freq="M"), pandas.cut([3], 2)
    traces = pandas.DataFrame(
        {"input": "Hi", "output": ["Fine"], "month": month, "band": band, "digest": [b"\xff"]}
    )
    assert tone.judge_frame(traces)["passed"].all()
