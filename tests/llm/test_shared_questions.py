"""Judges that put the same question pay for it once, however their calls are timed."""

import pytest

from tests.scenarios import RUBRIC, golden, judge, trace


@pytest.mark.parametrize("concurrency", ["1", "16"])
def test_two_judges_with_one_rubric_share_each_answer(project, model, concurrency):
    project.write("tone.md", RUBRIC)
    project.traces("golden.jsonl", golden())
    project.config({"model": "judge-1", "judges": {"tone": judge(), "manner": judge()}})
    project.cli("run")
    model.requests.clear()
    project.traces("live.jsonl", [trace(f"live-{number}", "pass") for number in range(3)])
    project.cli("monitor", "live.jsonl", "--concurrency", concurrency)
    assert len(model.requests) == 3
