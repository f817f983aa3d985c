import pytest

from tests.scenarios import RUBRIC, golden, report, set_up, trace

PASSAGE = "Read the manual yourself, I have better things to do."


@pytest.mark.parametrize(
    "quotation",
    [f'For example: "{PASSAGE}"', "> read the MANUAL yourself, I have\n> better things to do."],
)
def test_a_counted_trace_quoted_in_the_rubric_blocks(project, model, quotation):
    set_up(project, [*golden(), trace("x", "pass", output=PASSAGE)])
    project.write("tone.md", RUBRIC + quotation)
    result = report(project, "run")
    assert (result["status"], result["judges"][0]["reasons"]) == (
        "blocked",
        ["1 counted trace quoted in the rubric: `x`"],
    )


def test_a_turn_of_a_conversation_counts_as_a_quotation(project, model):
    messages = [{"role": "user", "content": "Help"}, {"role": "assistant", "content": PASSAGE}]
    set_up(project, [*golden(), {"id": "x", "label": "pass", "messages": messages}])
    project.write("tone.md", RUBRIC + PASSAGE)
    assert report(project, "run")["status"] == "blocked"


@pytest.mark.parametrize(
    "rows",
    [
        [trace("x", "pass", output=PASSAGE, split="train")],
        [trace("x", "pass", output="rude")],
        [trace("x", "pass", context=PASSAGE)],
        [trace("x", "pass", output=PASSAGE), trace("y", "pass", output=PASSAGE)],
    ],
    ids=["train", "a common word", "shared policy", "boilerplate"],
)
def test_what_gives_no_counted_trace_away_passes(project, model, rows):
    set_up(project, golden() + rows)
    project.write("tone.md", RUBRIC + PASSAGE)
    assert report(project, "run")["status"] == "pass"


@pytest.mark.parametrize("output", [PASSAGE, f"  {PASSAGE.upper()}\n"])
def test_a_counted_trace_duplicated_in_train_blocks(project, model, output):
    copies = [
        trace("x", "pass", input="Q", output=PASSAGE),
        trace("t", "pass", input="Q", output=output, split="train"),
    ]
    set_up(project, golden() + copies)
    result = report(project, "run")
    assert result["status"] == "blocked"
    assert result["judges"][0]["leaked"][0]["cause"] == "duplicated in `train` as `t`"
