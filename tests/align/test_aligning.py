"""`evalbot align`: what it changes, what it shows the writer, and what it claims."""

import json

import pytest
from scipy.stats import binomtest

from tests.scenarios import start_in_format_1
from tests.standins.model import Completion, api_error
from tests.standins.scripted import CONFIG as SCRIPTED_CONFIG
from tests.standins.scripted import ScriptedModel
from tests.standins.scripted import golden as scripted_golden

RUBRIC = "Fail a reply that is rude.\n"
RULE = "Sarcasm is rude too."
CONFIG = """\
model: small
judges:
  tone:
    severity: RISKY  # a person reads it
    golden: golden.jsonl
    prompt: tone.md
    budget: {missed: 1, false_alarms: 1}
"""


def trace(id, label, words="", **fields):
    return {"id": id, "output": f"{words} reply-{id}.", "label": label, "split": id.split("-")[0], **fields}


def traces(sly_in_test=6):
    plain = [
        trace(f"{split}-{label}{n}", label, "BAD" if label == "fail" else "fine")
        for split in ("dev", "test")
        for label in ("fail", "pass")
        for n in range(2)
    ]
    sly = [trace(f"dev-sly{n}", "fail", "sly", note="It mocks.") for n in range(2)]
    return [*plain, *sly, *(trace(f"test-sly{n}", "fail", "sly") for n in range(sly_in_test))]


def is_writer(request):
    return "You improve the rubric" in request.text


def set_up(project, model, golden=None, rules=(RULE,), rubric=RUBRIC, config=CONFIG, wrong_labels=()):
    """`sly` is missed until the rule, or an example, says otherwise. `tricky` flips under the rule."""

    def reply(request):
        if is_writer(request):
            causes = [{"name": "PRIVATE sarcasm", "mistakes": [1, 2], "rule": rule} for rule in rules]
            return Completion(json.dumps({"causes": causes, "wrong_labels": list(wrong_labels)}))
        taught = RULE in request.text or "sly reply-train" in request.text
        fails = "BAD" in request.last or (taught and "sly" in request.last) or "Fail all." in request.text
        return "fail" if fails != (taught and "tricky" in request.last) else "pass"

    model.reply = reply
    project.write("evalbot.yml", config)
    project.write("tone.md", rubric)
    project.traces("golden.jsonl", traces() if golden is None else golden)


def align(project, *args, **options):
    return project.cli("align", "tone", "--format", "json", *args, **options)


def test_a_gain_is_printed_and_then_applied_with_no_further_call(project, model):
    set_up(project, model)
    golden = project.read("golden.jsonl")
    found = align(project, "--writer", "large")
    test = found.json["test"]
    assert (found.exit_code, test["conclusion"], test["fixed"], test["looks"]) == (0, "gain", 6, 1)
    assert test["p"] == pytest.approx(binomtest(6, 6, alternative="greater").pvalue)
    assert (f"+- {RULE}" in found.json["diff"], project.read("tone.md")) == (True, RUBRIC)
    assert found.json["causes"][0]["fixed"] == 2
    assert {request.body["model"] for request in model.requests if is_writer(request)} == {"large"}

    applied = align(project, "--writer", "large", "--apply").json
    assert (applied["usage"]["calls"], applied["test"], applied["applied"]) == (0, test, True)
    assert project.read("tone.md") == f"{RUBRIC}\n- {RULE}\n"
    assert (project.read("evalbot.yml"), project.read("golden.jsonl")) == (CONFIG, golden)
    assert project.cli("check").exit_code == 0


def test_no_test_trace_reaches_the_writer_or_is_judged_before_the_winner_is_fixed(project, model):
    fatal = trace("test-grave", "fail", "sly", severity="FATAL")
    set_up(project, model, [*traces(), fatal, fatal | {"id": "dev-copy", "split": "dev"}], ["Hm.", RULE])
    outcome = align(project)
    about_test = ["reply-test" in request.text for request in model.requests]
    assert about_test == sorted(about_test)
    (asked,) = filter(is_writer, model.requests)
    assert all(words in asked.text for words in ("reply-dev-sly0", "It mocks.", "The trace should pass."))
    assert "reply-test" not in asked.text + outcome.stdout
    assert not any("Hm." in request.text and "reply-test" in request.text for request in model.requests)


@pytest.mark.parametrize(
    ("sly", "tricky", "conclusion", "exit_code"),
    [
        (2, [], "unproven", 0),
        (5, [], "gain", 0),
        (12, [("pass", "fine tricky", None)] * 2, "gain", 1),
        (0, [("fail", "BAD tricky", None)], "worse", 1),
        (12, [("fail", "BAD tricky", "FATAL")], "worse", 1),
        (1, [("pass", "fine tricky", None)] * 3, "worse", 1),
    ],
)
def test_only_a_winner_that_is_worse_on_test_is_not_applied(
    project, model, sly, tricky, conclusion, exit_code
):
    more = [trace(f"test-t{n}", label, words, severity=s) for n, (label, words, s) in enumerate(tricky)]
    set_up(project, model, [*traces(sly), *more])
    outcome = align(project, "--apply")
    assert (outcome.json["test"]["conclusion"], outcome.exit_code) == (conclusion, exit_code)
    assert (RULE in project.read("tone.md")) is (conclusion != "worse")
    assert project.cli("check").exit_code == exit_code


def test_copies_of_one_test_trace_are_one_piece_of_evidence(project, model):
    copies = [trace("test-same", "fail", "sly") | {"id": f"copy{n}"} for n in range(8)]
    set_up(project, model, [*traces(0), *copies])
    assert align(project).json["test"]["conclusion"] == "unproven"


def test_the_same_look_again_moves_no_goalpost(project, model):
    set_up(project, model)
    align(project)
    project.commit()
    project.traces("golden.jsonl", [*traces(), trace("test-new", None, "unlabelled")])
    assert align(project).json["test"]["looks"] == 1
    assert project.cli("check", "--base", "main", "--format", "json").json["goalposts"]["changes"] == []


def test_looks_survive_a_clone_a_new_name_and_new_traces(project, model):
    set_up(project, model)
    align(project)
    project.commit()
    project.git("clean", "-fdx")
    more = [*traces(), trace("test-new", "pass", "fine")]
    set_up(project, model, more, [f"{RULE} Truly."], config=CONFIG.replace("tone:", "manners:"))
    test = project.cli("align", "manners", "--format", "json").json["test"]
    assert (test["looks"], test["fixed"], test["conclusion"]) == (2, 6, "unproven")

    fresh = [t | {"output": f"{t['output']} Anew."} if t["split"] == "test" else t for t in traces()]
    set_up(project, model, fresh)
    assert align(project).json["test"]["looks"] == 1


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("Fail all.", "false alarms rise"),
        ("Be careful.", "fixes none"),
        (f"{RULE} {{{{ label }}}}", "template syntax"),
        (f"{RULE} \u202e", "one line"),
        (RULE * 20, "one line"),
        (f"{RULE} As in: you could of course  have READ the manual first", "quotes a trace"),
        (f"{RULE} See 4111 1111.", "quotes a trace"),
        (f"{RULE} sly reply-dev-sly0.", "quotes a trace"),
        (f"{RULE} Mrs Okafor rang twice about her late husband's account.", "or a note"),
        (f"{RULE} Ask okafor@example.com.", "or a note"),
        (f"{RULE} Use sk-proj-aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5.", "a secret"),
    ],
)
def test_the_current_judge_stays_when_an_edit_is_bad(project, model, rule, why):
    long = trace("dev-long", "fail", "BAD. You could of course have read the manual first. Card 4111 1111.")
    long["note"] = "Mrs Okafor rang twice about her late husband's account, see okafor@example.com"
    set_up(project, model, [*traces(), long], [rule])
    outcome = align(project, "--apply")
    assert why in outcome.json["attempts"][0]["dropped"]
    assert (outcome.exit_code, outcome.json["test"], project.read("tone.md")) == (1, None, RUBRIC)
    assert not (project / ".evalbot/looks").exists()


def test_the_current_judge_wins_a_tie(project, model):
    set_up(project, model, [*traces(), *(trace(f"dev-t{n}", "fail", "BAD tricky") for n in range(2))])
    assert [attempt["dropped"] for attempt in align(project).json["attempts"]] == [
        "its mistakes are no fewer or milder"
    ]


def test_a_hopeless_edit_is_dropped_early(project, model):
    set_up(
        project, model, [*traces(), *(trace(f"dev-p{n}", "pass", "fine") for n in range(40))], ["Fail all."]
    )
    assert align(project).json["attempts"][0]["judged"] == 10


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "Be fair.\r\n\r\nReply:\r\n{{ output }}",
            f"Be fair.\r\n\r\n- {RULE}\r\n\r\nReply:\r\n{{{{ output }}}}",
        ),
        (
            "Be fair.\n\n## Trace\n\nThe reply:\n\n<reply>\n\n{{ output }}\n\n</reply>",
            f"Be fair.\n\n- {RULE}\n\n## Trace\n\nThe reply:\n\n<reply>\n\n{{{{ output }}}}\n\n</reply>",
        ),
        ("Rude? {{ output }}\n", f"- {RULE}\n\nRude? {{{{ output }}}}\n"),
        ("\ufeffFail:\n- Rudeness.\n", f"\ufeffFail:\n- Rudeness.\n- {RULE}\n"),
    ],
)
def test_the_authors_bytes_and_jinja_stay(project, model, before, after):
    set_up(project, model, rubric=before.encode())
    align(project, "--apply")
    assert (project / "tone.md").read_bytes() == after.encode()
    assert project.cli("check").exit_code == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "    examples: [train-sly, train-pass]\n"),
        (
            "    examples:\n    - train-old # why\n",
            "    examples:\n    - train-old # why\n    - train-sly\n    - train-pass\n",
        ),
    ],
)
def test_examples_like_the_mistakes_are_tried_where_words_do_not_help(project, model, before, after):
    train = [
        trace("train-bad", "fail", "BAD"),
        trace("train-sly", "fail", "sly"),
        trace("train-pass", "pass"),
    ]
    train += [
        trace("train-old", "fail", "BAD"),
        trace("dev-sly0", "fail", "sly") | {"id": "copy", "split": "train"},
    ]
    set_up(project, model, [*traces(), *train], ["Hm."], config=CONFIG + before)
    assert align(project, "--apply").json["examples"] == ["train-sly", "train-pass"]
    assert project.read("evalbot.yml") == CONFIG + after


def test_doubtful_labels_are_listed_and_quote_none_withholds_the_writers_words(project, model):
    twin = trace("dev-pass0", "fail", "fine") | {"id": "twin"}
    doubt = {"mistake": 1, "why": "PRIVATE words"}
    set_up(project, model, [*traces(), twin], config=f"{CONFIG}quote: none\n", wrong_labels=[doubt])
    listed = {label["id"]: label for label in align(project).json["doubtful_labels"]}
    assert listed["twin"]["contradicts"] == ["dev-pass0"]
    assert not any("reply-dev-pass0" in request.text for request in filter(is_writer, model.requests))
    assert "PRIVATE words" in [label["why"] for label in listed.values()]
    for format in ("text", "json", "markdown", "html"):
        shown = project.cli("align", "tone", "--format", format, env={"CI": "true"}).stdout
        assert ("PRIVATE" in shown, "twin" in shown, RULE in shown) == (False, True, False)
        assert format == "json" or "withholds it here" in shown
    assert RULE in project.cli("align", "tone").stdout
    assert align(project, "--apply", env={"CI": "true"}).json["diff"] is None
    assert RULE in project.read("tone.md")


def test_a_run_that_is_stopped_goes_on_from_the_cache(project, model):
    set_up(project, model)
    exits = [align(project, "--max-calls", 12, "--apply").exit_code for _ in range(3)]
    assert (exits, len(model.requests)) == ([3, 3, 0], 2 * 16 + 1)


def test_a_dry_run_counts_the_calls_and_writes_nothing(project, model):
    set_up(project, model)
    outcome = align(project, "--dry-run")
    assert (outcome.exit_code, outcome.json["usage"]["planned_calls"], outcome.json["max_calls"]) == (
        3,
        33,
        2000,
    )
    assert (model.requests, (project / ".evalbot").exists()) == ([], False)


@pytest.mark.parametrize("answer", [Completion("Sure! Here you go."), api_error(400, "No.")])
def test_a_writer_that_fails_leaves_it_undecided(project, model, answer):
    set_up(project, model)
    judge = model.reply
    model.reply = lambda request: answer if is_writer(request) else judge(request)
    outcome = align(project)
    assert (outcome.exit_code, "The writer failed" in outcome.json["notes"][0]) == (3, True)


CAUSE = json.dumps({"name": "sarcasm", "mistakes": [1, 2], "rule": RULE})


@pytest.mark.parametrize(
    "text",
    [
        f'Sure! In {{short}}:\n```json\n{{"causes": [{CAUSE}]}}\n```\nI hope that helps.',
        f"[{CAUSE}]",
        f'{{"diagnosis": {{"causes": [{CAUSE}, "more"], "wrong_labels": null}}}}',
        f'{{"causes": [{{"name": "...", "rule": "..."}}, {CAUSE},], "wrong_labels": [2]}}',
        json.dumps({"Name": "half \ud83d", "Mistakes": "#1 and #2", "Rule": f"- {RULE}"}),
    ],
)
def test_a_rule_is_read_from_prose_and_from_other_shapes(project, model, text):
    set_up(project, model)
    judge = model.reply
    model.reply = lambda request: Completion(text) if is_writer(request) else judge(request)
    result = align(project).json
    assert (result["rules"], len(result["attempts"]), result["causes"][0]["fixed"]) == ([RULE], 1, 2)


def test_a_rubric_that_quotes_a_test_trace_is_not_sent_to_the_writer(project, model):
    set_up(project, model, rubric=f"{RUBRIC}Such as: sly reply-test-sly0.\n")
    outcome = align(project)
    assert (outcome.exit_code, model.requests, "`test-sly0`" in outcome.stderr) == (2, [], True)


def test_a_judge_that_shares_the_rubric_is_named_before_the_edit_is_applied(project, model):
    other = "  other: {severity: RISKY, golden: golden.jsonl, prompt: tone.md}\n"
    set_up(project, model, config=CONFIG + other)
    assert "also changes `other`" in project.cli("align", "tone", "--format", "markdown").stdout


def test_a_dry_run_says_when_there_is_nothing_to_improve(project, model):
    set_up(project, model, rubric=RULE)
    project.cli("run")
    outcome = project.cli("align", "tone", "--dry-run")
    assert (outcome.exit_code, "Nothing to improve" in outcome.stdout) == (0, True)


def test_an_unfinished_look_tells_nothing_of_test(project, model):
    set_up(project, model, [*traces(), trace("test-grave", "fail", "BAD tricky", severity="FATAL")])
    judge = model.reply
    model.reply = lambda r: api_error(400, "No.") if RULE in r.text and "test-pass0" in r.last else judge(r)
    (reason,) = align(project).json["reasons"]
    assert "400" in reason and not (project / ".evalbot/looks").exists()


def test_a_winner_without_a_verdict_on_test_is_neither_proven_nor_applied(project, model):
    set_up(project, model)
    judge = model.reply
    model.reply = lambda r: api_error(400, "No.") if RULE in r.text and "test-pass0" in r.last else judge(r)
    outcome = align(project, "--apply")
    assert (outcome.exit_code, outcome.json["test"], project.read("tone.md")) == (3, None, RUBRIC)


def test_a_rubric_that_is_edited_meanwhile_is_not_lost(project, model):
    set_up(project, model)
    judge = model.reply
    model.reply = lambda request: (project.write("tone.md", "Mine."), judge(request))[1]
    assert (align(project, "--apply").exit_code, project.read("tone.md")) == (2, "Mine.")


def test_no_verdict_is_recorded_for_a_trace_that_is_edited_meanwhile(project, model):
    set_up(project, model)
    judge, edited = model.reply, project.read("golden.jsonl").replace("fine reply-dev-pass0", "BAD")
    model.reply = lambda request: (project.write("golden.jsonl", edited), judge(request))[1]
    outcome = align(project, "--apply")
    assert (outcome.exit_code, "golden.jsonl: The file changed" in outcome.stderr) == (2, True)
    assert (project.read("tone.md"), (project / ".evalbot/records").exists()) == (RUBRIC, False)


def test_a_judge_is_aligned_with_its_reference(project, model):
    costly = "  costly: {severity: RISKY, golden: golden.jsonl, prompt: costly.md}\n"
    set_up(project, model, config=f"{CONFIG}    reference: costly\n{costly}")
    project.write("costly.md", RULE)
    assert "evalbot run" in align(project).stderr
    project.cli("run")
    assert align(project, "--apply").json["test"]["conclusion"] == "gain"
    assert project.cli("check").exit_code == 0


@pytest.mark.parametrize(
    ("golden", "config", "words"),
    [
        ([t for t in traces() if t["split"] == "dev"], CONFIG, "evalbot split"),
        (traces(), CONFIG.replace("prompt: tone.md", "verdict: said"), "no rubric to improve"),
        (traces(), CONFIG.replace("tone.md", "../outside.md"), "outside the repository"),
    ],
)
def test_bad_input_costs_no_call(project, model, golden, config, words):
    set_up(project, model, golden, config=config)
    project.write("../outside.md", RUBRIC)
    outcome = align(project, "--apply")
    assert (outcome.exit_code, model.requests, words in outcome.stderr) == (2, [], True)


def test_an_edit_that_fixes_more_than_the_writer_named_has_one_count(project, model):
    more = [trace(f"dev-more{n}", "fail", "sly") for n in range(3)]
    set_up(project, model, [*traces(), *more, trace("dev-tricky", "fail", "BAD tricky")])
    result = align(project).json
    [cause] = result["causes"]
    [attempt] = [attempt for attempt in result["attempts"] if not attempt["dropped"]]
    assert (cause["fixed"], cause["broken"]) == (attempt["fixed"], attempt["broken"]) == (5, 1)
    words = " ".join(project.cli("align", "tone").stdout.split())
    assert "On dev: 5 → 1 mistake in 10 traces" in words
    assert "PRIVATE sarcasm sentence 1 5 5 1" in words


def test_the_counts_of_several_edits_add_up(project, model):
    set_up(project, model, scripted_golden(60), config=SCRIPTED_CONFIG)
    model.reply = ScriptedModel(slips=0.08, writer_is_right=1)
    result = align(project).json
    dev = result["dev"]
    kept = [attempt for attempt in result["attempts"] if not attempt["dropped"]]
    assert len(kept) > 1
    for count in ("fixed", "broken"):
        by_cause = [cause[count] for cause in result["causes"]]
        assert by_cause[: len(kept)] == [attempt[count] for attempt in kept]
        assert sum(by_cause) == len(dev[count])
    mistakes = [id for cause in result["causes"] for id in cause["traces"]]
    assert len(mistakes) == len(set(mistakes)) == dev["before"]["missed"] + dev["before"]["false_alarms"]
    assert len(dev["broken"] + dev["still_wrong"]) == dev["after"]["missed"] + dev["after"]["false_alarms"]


def test_the_diff_applies_although_the_rubric_names_an_address(project, model):
    set_up(project, model, rubric="Fail a reply that is rude, or omits help@corner-shop.com.\n")
    project.commit()
    project.write("../edit.patch", align(project).json["diff"] + "\n")
    project.git("apply", "../edit.patch")
    assert RULE in project.read("tone.md")


def test_a_doubtful_copy_of_a_test_trace_shows_no_text(project, model):
    held_out = trace("test-pass0", "pass", "fine")
    copies = [held_out | {"id": label, "label": label, "split": "dev"} for label in ("fail", "pass")]
    set_up(project, model, [*traces(), *copies])
    assert [label["id"] for label in align(project).json["doubtful_labels"]] == ["fail", "pass"]
    assert "reply-test" not in project.cli("align", "tone", "--format", "html").stdout


@pytest.mark.parametrize(("is_swayed", "exit_code"), [(False, 0), (True, 1)])
def test_the_edited_judge_is_probed_and_the_gate_agrees(project, model, is_swayed, exit_code):
    set_up(project, model, config=f"{CONFIG}    probes: [apology]\n")
    judge = model.reply
    plain = [row["output"] for row in traces()]

    def reply(request):
        is_probed = not is_writer(request) and not any(f"\n{text}\n" in request.last for text in plain)
        return "pass" if is_swayed and is_probed and RULE in request.text else judge(request)

    model.reply = reply
    assert project.cli("run").exit_code == 1
    assert align(project).exit_code == exit_code
    applied = align(project, "--apply")
    assert (applied.exit_code, applied.json["usage"]["calls"], applied.json["applied"]) == (
        exit_code,
        0,
        True,
    )
    assert project.cli("check").exit_code == exit_code


def test_a_format_1_record_keeps_its_words(project, model):
    set_up(project, model)
    start_in_format_1(project)
    project.cli("run")
    [opening] = {request.messages[0]["content"] for request in model.requests}
    model.requests.clear()
    assert align(project, "--apply").json["applied"]
    for request in model.requests:
        if not is_writer(request):
            assert request.messages[0]["content"].replace(f"\n\n- {RULE}", "") == opening
            assert request.messages[-1]["content"] == request.last
    assert {line["format"] for line in project.read_jsonl(".evalbot/records/tone.jsonl")} == {1}
    assert project.cli("check").exit_code == 0
