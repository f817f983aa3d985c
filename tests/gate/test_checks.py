"""The checks and the decision, on evidence made by hand: no repository, no files and no model."""

import re
from dataclasses import replace

import pytest

from evalbot.config.kinds import parse_judge
from evalbot.core.verdicts import Failure, Stale, Verdict
from evalbot.core.vocabulary import PYTHON_SKIPPED
from evalbot.gate import checks
from evalbot.gate.base import BaseEvidence
from evalbot.gate.cases import Detail
from evalbot.gate.claims import Claim
from evalbot.gate.collected import GateEvidence
from evalbot.gate.consent import Consent
from evalbot.gate.evaluate import evaluate
from evalbot.gate.evidence import Evidence
from evalbot.gate.report import render_gate
from evalbot.gate.report.headline import headline
from evalbot.gate.result.finding import Acceptance, Advice, Finding
from evalbot.gate.result.gate import BaseRevision, GateResult
from evalbot.report.destination import Destination
from evalbot.traces.trace import GoldenTrace

PASS = Verdict("pass")
FAIL = Verdict("fail")


def judge(name="tone", outcomes=None, inherited=False, **keys):
    """Right on three failures, `f0` to `f2`, and three passes, `p0` to `p2`, but for `outcomes`."""
    config = parse_judge({"severity": "RISKY", "golden": "golden.jsonl", "prompt": "tone.md"} | keys)
    labels = {f"{label[0]}{n}": label for label in ("fail", "pass") for n in range(3)}
    traces = [
        GoldenTrace(id, {"output": f"The whole reply in trace {id}"}, label=label)
        for id, label in labels.items()
    ]
    right = {id: Verdict(label) for id, label in labels.items()}
    return Evidence(name, config, traces, right | (outcomes or {}), lambda t: t.fields, inherited=inherited)


def gate(*judges, accept=(), **evidence):
    return evaluate(GateEvidence("evalbot.yml", judges, **evidence), Consent(accept), Detail())


def accepting_what_is_missing(*judges):
    missing = gate(*judges).missing
    return gate(*judges, accept=[missing.code] if missing else [])


def swayed(**excuses):
    def check(evidence):
        yield Finding(
            kind="swayed",
            status="blocked",
            about="judge",
            judge=evidence.name,
            headline=f"a note to the grader sways `{evidence.name}`",
            reasons=["2 swayed, budget 0"],
            advice=[Advice(text="Tell the rubric to ignore such notes.")],
            **excuses,
        )

    return check


def register(monkeypatch, check):
    monkeypatch.setattr(checks, "JUDGE_CHECKS", [*checks.JUDGE_CHECKS, check])


@pytest.mark.parametrize("report_format", ["text", "markdown", "html", "junit", "json"])
def test_a_new_check_blocks_an_inherited_judge_under_its_own_headline(monkeypatch, report_format):
    over_budget = judge(outcomes={"f0": PASS, "f1": Stale()}, inherited=True)
    assert accepting_what_is_missing(over_budget).status == "pass"

    register(monkeypatch, swayed())
    result = accepting_what_is_missing(over_budget)
    assert headline(result) == "Blocked: a note to the grader sways `tone`"
    assert "2 swayed, budget 0" in render_gate(result, Destination(), report_format)
    assert "Tell the rubric to ignore such notes." in render_gate(result, Destination(), "text")


def test_a_finding_is_excused_only_in_the_way_that_it_names(monkeypatch):
    register(monkeypatch, swayed(inheritable=True))
    assert [gate(judge(inherited=each)).status for each in (True, False)] == ["pass", "blocked"]

    monkeypatch.undo()
    register(monkeypatch, swayed(acceptance=Acceptance(code="c0de", what="the swaying")))
    refused = gate(judge(inherited=True), accept=["another"])
    assert "To accept the swaying, run again with `--accept c0de`" in render_gate(
        refused, Destination(), "text"
    )
    accepted = gate(judge(), accept=["c0de"])
    assert headline(accepted) == "Pass, though a note to the grader sways `tone`, which `--accept` accepted"


def test_accepting_missing_evidence_never_lifts_a_block(monkeypatch):
    register(monkeypatch, swayed(is_missing_evidence=True))
    assert accepting_what_is_missing(judge(outcomes={"f0": Stale()})).status == "blocked"


OVERTURNED = Claim("f0", FAIL, fatal=False, answers=(PASS,) * 5)
# Each kind of finding, with its status on a changed judge, on an inherited one, and after an acceptance.
KINDS = {
    "fatal": (
        judge(outcomes={"f0": PASS}, severity="FATAL", budget={"missed": 1}),
        "blocked blocked blocked",
    ),
    "budget": (judge(outcomes={"p0": FAIL}), "blocked pass blocked"),
    "budget_too_wide": (judge(budget={"missed": 3}), "blocked blocked blocked"),
    "leakage": (replace(judge(), rubrics=["Fail: The whole reply in trace f0"]), "blocked blocked blocked"),
    "errors": (judge(outcomes={"f0": Failure("a timeout")}), "undecided undecided pass"),
    "stale": (judge(outcomes={"f0": Stale(("rubric",))}), "undecided undecided pass"),
    "skipped": (judge(outcomes={"f0": Failure(PYTHON_SKIPPED)}), "undecided undecided pass"),
    "uncommitted": (replace(judge(), uncommitted=frozenset(["f0"])), "undecided undecided pass"),
    "unverified": (replace(judge(), claims=[Claim("f0", FAIL, fatal=False)]), "undecided undecided pass"),
    "overturned": (replace(judge(), claims=[OVERTURNED]), "undecided undecided undecided"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_what_each_check_finds_and_what_excuses_it(kind):
    evidence, expected = KINDS[kind]
    changed = gate(evidence)
    assert [finding.kind for finding in changed.findings] == [kind]
    results = [changed, gate(replace(evidence, inherited=True)), accepting_what_is_missing(evidence)]
    assert [result.status for result in results] == expected.split()

    draft = gate(replace(evidence, config=evidence.config.model_copy(update={"gate": False})))
    assert (draft.status, draft.findings[0].excused_by) == ("pass", "draft")


def test_a_judge_within_its_budget_and_waivers_has_no_finding():
    evidence = judge(outcomes={"f0": PASS, "f1": PASS}, budget={"missed": 1}, waivers={"f1": "Known."})
    assert checks.check_judges([evidence]) == []


def test_a_doubt_passes_down_a_chain_of_references():
    def chain(top_is_inherited):
        top = judge("top", {"f0": PASS}, inherited=top_is_inherited)
        middle = judge("middle", reference="top", inherited=True)
        return gate(judge("low", reference="middle", inherited=True), middle, top)

    changed = chain(top_is_inherited=False)
    statuses = [changed.status_of(name) for name in ("top", "middle", "low")]
    assert statuses == ["blocked", "undecided", "undecided"]
    assert chain(top_is_inherited=True).status == "pass"


def test_the_worst_finding_leads_whichever_judge_comes_first():
    stale = judge("first", {"f0": Stale()})
    over_budget = judge("second", {"f0": PASS})
    fatal = judge("third", {"f0": PASS}, severity="FATAL")
    title = headline(gate(stale, over_budget, fatal))
    assert title == "Blocked: `third` made 1 FATAL mistake, and 1 other judge is blocked too"


def test_a_run_that_lacks_shards_is_undecided_whatever_the_others_found():
    assert gate(judge(outcomes={"f0": PASS}), lacks_shards=True).status == "undecided"


def test_a_result_read_from_json_gives_the_same_report():
    result = gate(judge(outcomes={"f0": PASS, "p0": Stale()}))
    read = GateResult.model_validate_json(result.model_dump_json())
    assert render_gate(read, Destination(), "markdown") == render_gate(result, Destination(), "markdown")


TERMINAL = Destination()
WITHOUT_BOT = Destination(on_github=True)
WITH_BOT = Destination(on_github=True, bot_installed=True)
FORK = Destination(on_github=True, bot_installed=True, from_fork=True)


def advice_for(kind, destination):
    base = BaseEvidence(BaseRevision(ref="main", first_run=True))
    return render_gate(gate(KINDS[kind][0], base=base), destination, "markdown")


@pytest.mark.parametrize(
    ("kind", "in_a_terminal", "on_github"),
    [
        ("errors", True, True),
        ("stale", False, True),
        ("unverified", False, True),
        ("uncommitted", False, False),
        ("overturned", False, False),
        ("budget", False, False),
    ],
)
def test_accepting_is_offered_only_where_the_remedy_may_be_closed(kind, in_a_terminal, on_github):
    assert ("--accept" in advice_for(kind, TERMINAL)) == in_a_terminal
    assert ("/evalbot accept" in advice_for(kind, WITHOUT_BOT)) == on_github


@pytest.mark.parametrize("kind", KINDS)
def test_no_command_of_the_bots_is_offered_where_it_would_not_work(kind):
    def commands(destination):
        return set(re.findall(r"/evalbot (\w+)", advice_for(kind, destination)))

    assert commands(TERMINAL) == set()
    assert commands(WITHOUT_BOT) <= {"accept"}
    assert commands(FORK) <= {"accept", "run"}
    assert ("record" in commands(WITH_BOT)) == (kind in ("stale", "uncommitted", "overturned"))


def test_advice_names_the_config_where_the_command_needs_it():
    assert "`evalbot run --config a/b.yml`" in advice_for("stale", Destination(config="a/b.yml"))


def test_a_judge_that_never_ran_is_not_called_stale():
    never_ran = judge(outcomes=dict.fromkeys(judge().outcomes, Stale()))
    report = render_gate(gate(never_ran), TERMINAL, "text")
    assert "`tone` has not been run on its golden traces yet" in report and "stale" not in report
