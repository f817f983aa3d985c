"""`--apply`: the config, the record, and only then `test`."""

import pytest

from tests.compare.judged import CASCADE, CONFIG, compare, easy, favouring_new, set_up, trace

RECORD = ".evalbot/records/tone.jsonl"
TRACES = [*favouring_new(), *easy(2, "test"), trace("held", "fail", "fools:new", split="test")]
PRICES = "prices: {large: {input: 10, output: 30}, small: {input: 1, output: 3}}\n"


def test_the_winner_is_written_and_only_it_meets_test(project, model):
    set_up(project, model, TRACES)
    outcome = compare(project, "--prompt", "new.md", "--apply")
    applied = outcome.json["applied"]
    assert project.read("evalbot.yml") == CONFIG.replace("old.md", "new.md")
    assert (outcome.exit_code, applied["reused"], len(model.requests)) == (0, 8, 16 + 5)
    assert all("reply-dev" in request.last for request in model.requests[:16])
    assert all("Rubric new" in r.text and "reply-dev" not in r.last for r in model.requests[16:])
    assert applied["test"] == {"caught": 2, "missed": 1, "false_alarms": 0, "cleared": 2}
    assert [case["id"] for case in applied["test_mistakes"]] == ["held"]
    assert "reply-held" not in outcome.stdout


def test_the_record_is_the_one_that_run_would_write(project, model):
    set_up(project, model, TRACES)
    compare(project, "--prompt", "new.md", "--apply")
    record = project.read(RECORD)
    assert project.cli("check").exit_code == 0
    project.cli("run", "--fresh")
    assert project.read(RECORD) == record


def test_a_winner_that_fails_on_test_exits_as_the_gate_would(project, model):
    set_up(project, model, [*TRACES[:-1], TRACES[-1] | {"severity": "FATAL"}])
    outcome = compare(project, "--prompt", "new.md", "--apply")
    assert (outcome.exit_code, outcome.json["applied"]["status"]) == (1, "blocked")


@pytest.mark.parametrize(
    ("marks", "exit_code"), [(["fools:old", "fools:new", "fools:third"], 1), (["breaks:third"], 3)]
)
def test_nothing_is_written_without_a_certain_winner(project, model, marks, exit_code):
    set_up(project, model, [*TRACES, trace("hard", "fail", *marks, severity="FATAL")])
    outcome = compare(project, "--prompt", "new.md", "--prompt", "third.md", "--apply")
    assert (outcome.exit_code, outcome.json["applied"], project.read("evalbot.yml")) == (
        exit_code,
        None,
        CONFIG,
    )
    assert not (project / RECORD).exists()
    assert not any("reply-test" in request.last for request in model.requests)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "    prompt: old.md  # why\n    model:  'large'  # dear\n",
            "    prompt: old.md  # why\n    model:  small  # dear\n",
        ),
        (
            "    prompt: old.md  # why ☃\n\n    # end\n",
            "    prompt: old.md  # why ☃\n    model: small\n\n    # end\n",
        ),
        ("    prompt: old.md", "    prompt: old.md\n    model: small"),
        ("    model: *usual # same\n    prompt: old.md\n", "    model: small # same\n    prompt: old.md\n"),
        ("    model: # none\n    prompt: old.md\n", "    model: small # none\n    prompt: old.md\n"),
        ("    model: >-\n      large\n    prompt: old.md\n", "    model: small\n    prompt: old.md\n"),
    ],
)
@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_every_other_byte_of_the_config_stays(project, model, before, after, saved):
    start = f"model: &usual large\n{PRICES}judges:\n  tone:\n    severity: RISKY\n    golden: golden.jsonl\n"
    set_up(project, model, easy(), saved(start + before))
    assert compare(project, "--model", "small", "--apply").exit_code == 0
    assert (project / "evalbot.yml").read_bytes() == saved(start + after)


def test_a_config_with_mixed_line_ends_is_edited(project, model):
    mixed = CONFIG.replace("\n", "\r\n", 1).encode()
    set_up(project, model, easy(), mixed + b"\nquote: all\n")
    assert compare(project, "--model", "small", "--apply").exit_code == 0
    assert (project / "evalbot.yml").read_bytes() == mixed[:-1] + b"\r\n        model: small\n\nquote: all\n"


def test_a_judge_on_one_line_and_a_prompt_named_from_another_folder(project, model):
    judge = "{severity: RISKY, prompt: ../old.md, golden: ../golden.jsonl}"
    config = f"model: large\n{PRICES}judges:\n  tone: {judge}\n"
    set_up(project, model, favouring_new())
    project.write("evals/bot.yml", config)
    project.write("a, b.md", project.read("new.md"))
    compare(project, "--config", "evals/bot.yml", "--prompt", "a, b.md", "--model", "small", "--apply")
    assert project.read("evals/bot.yml") == config.replace("../old.md", "'../a, b.md'").replace(
        ".jsonl}", ".jsonl, model: small}"
    )
    assert project.cli("check", "--config", "evals/bot.yml").exit_code == 0


def test_an_anchor_that_would_change_another_judge_is_refused(project, model):
    config = CONFIG.replace("tone:", "tone: &shared") + "    other: {<<: *shared}\n"
    set_up(project, model, favouring_new(), config)
    outcome = compare(project, "--prompt", "new.md", "--apply")
    assert (outcome.exit_code, project.read("evalbot.yml")) == (2, config)
    assert "judges.tone.prompt: new.md" in outcome.stderr


def test_an_edit_made_during_the_comparison_is_not_lost(project, model):
    set_up(project, model, favouring_new())
    answer, edited = model.reply, CONFIG.replace("RISKY", "FATAL")
    model.reply = lambda request: (project.write("evalbot.yml", edited), answer(request))[1]
    assert compare(project, "--prompt", "new.md", "--apply").exit_code == 2
    assert project.read("evalbot.yml") == edited


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "judge: cheap   # first\n        min_confidence: 0.9",
            "judge: cheap   # first\n        min_confidence: 0.6",
        ),
        ("judge: cheap   # first", "judge: cheap   # first\n        min_confidence: 0.6"),
        ("cheap   # first", "{judge: cheap, min_confidence: 0.6}   # first"),
    ],
)
def test_a_minimum_confidence_is_applied_with_no_further_call(project, model, before, after):
    def config(stage):
        return CASCADE.replace("judge: cheap   # first\n        min_confidence: 0.9", stage)

    traces = [trace(f"{label}{n}", label, "sure:0.8") for label in ("fail", "pass") for n in range(3)]
    set_up(project, model, traces, config(before))
    assert compare(project, "--min-confidence", 0.6, "--apply").exit_code == 0
    assert (project.read("evalbot.yml"), len(model.requests)) == (config(after), 12)
    assert project.cli("check").exit_code == 0


def test_judges_built_on_the_changed_one_are_named(project, model):
    below = "    below: {severity: RISKY, prompt: third.md, golden: golden.jsonl, reference: tone}\n"
    set_up(project, model, favouring_new(), CONFIG + below)
    assert compare(project, "--prompt", "new.md", "--apply").json["applied"]["also_stale"] == ["below"]
