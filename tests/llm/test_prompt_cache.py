"""The rubric is paid for once, and evalbot's figure is the provider's bill."""

import pytest

from tests.scenarios import cells, golden, judge, report, set_up, trace
from tests.standins.billing import INPUT
from tests.standins.model import api_error, fail_when_bad, usage, verdict

RUBRIC = "Fail a reply if it is rude to the user, or if it is curt.\n" * 200
TRACES = 40


@pytest.fixture(params=["gpt-6-luna", "claude-haiku-5-5"])
def provider(request):
    server = request.getfixturevalue("claude" if request.param.startswith("claude") else "model")
    server.name = request.param
    server.delay = 0.01  # Calls that go out together then all miss the cache.
    return server


def set_up_long(project, name, rubric=RUBRIC, rows=None, **keys):
    set_up(project, rows or golden(caught=TRACES // 2, cleared=TRACES // 2), top={"model": name}, **keys)
    project.write("tone.md", rubric)


def ordinary_cost(result):
    return result["usage"]["prompt_tokens"] * INPUT / 1e6


@pytest.mark.parametrize(
    "rubric",
    [RUBRIC, f"{RUBRIC}\nQuestion: {{{{ input }}}}\nReply: {{{{ output }}}}"],
    ids=["plain", "template"],
)
def test_the_rubric_is_written_once_and_the_cost_is_the_bill(project, provider, rubric):
    set_up_long(project, provider.name, rubric)
    result = report(project, "run")
    spent, bill = result["usage"], provider.bill
    assert cells(result["judges"][0]) == (20, 0, 0, 20)
    assert (spent["calls"], bill.writes) == (TRACES, 1)
    assert spent["cache_read_tokens"] == (TRACES - 1) * spent["cache_write_tokens"]
    assert bill.for_input < ordinary_cost(result) / 5
    assert spent["cost"] == pytest.approx(bill.total)
    assert spent["saved_by_caching"] == pytest.approx(ordinary_cost(result) - bill.for_input)
    assert "Prompt caching saved $0.01" in " ".join(project.cli("run", "--fresh").stdout.split())


@pytest.mark.parametrize("start", ["", "{# A note. #}\n", "{% raw %}{{a}}{% endraw %}\n"])
@pytest.mark.parametrize(
    "end", ["{{ output }}", "  {{- output }}", "{% if input %}\n{{ output }}{% endif %}"]
)
def test_a_mark_changes_no_word_of_the_prompt(project, model, start, end):
    for name in ("gpt-6-luna", "gpt-5.4-mini"):
        set_up_long(project, name, start + RUBRIC + end, rows=golden(caught=1, cleared=1))
        project.cli("run", "--max-calls", "1")
    marked, plain = model.requests
    assert marked.text == plain.text
    assert b"prompt_cache_breakpoint" in marked.raw
    assert b"prompt_cache" not in plain.raw


def test_worked_examples_are_cached_too(project, provider):
    examples = [trace(f"t{n}", "fail", split="train", input="a b " * 1000) for n in range(2)]
    set_up_long(project, provider.name, "Fail rude replies.", examples + golden(), examples=["t0", "t1"])
    spent = report(project, "run")["usage"]
    assert spent["cache_write_tokens"] > 2000
    assert spent["cache_read_tokens"] > 0.75 * spent["prompt_tokens"]


def test_votes_read_the_trace_from_the_cache_too(project, provider):
    rows = [row | {"input": f"{row['id']} " + "a b " * 2000} for row in golden()]
    set_up_long(project, provider.name, rows=rows, repeats=3)
    spent = report(project, "run")["usage"]
    assert spent["cache_read_tokens"] > 0.8 * spent["prompt_tokens"]
    assert spent["cost"] == pytest.approx(provider.bill.total)


def test_a_long_trace_under_a_short_rubric_is_not_written_at_the_higher_rate(project, provider):
    set_up(
        project, [trace("a", "fail", input="a b " * 2000), trace("b", "pass")], top={"model": provider.name}
    )
    assert "saved_by_caching" not in report(project, "run")["usage"]
    assert provider.bill.writes == 0


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_dry_run_expects_the_cached_rates(project, provider, repeats):
    provider.reply = lambda request: verdict(fail_when_bad(request), "Because. " * 62)
    set_up_long(project, provider.name, repeats=repeats)
    estimate = report(project, "run", "--dry-run")["usage"]
    assert "after prompt caching saves $" in " ".join(project.cli("run", "--dry-run").stdout.split())
    assert not provider.requests
    spent = report(project, "run")["usage"]
    assert estimate["cost"] == pytest.approx(spent["cost"], rel=0.03)
    assert estimate["saved_by_caching"] == pytest.approx(spent["saved_by_caching"], rel=0.03)


def test_the_other_calls_go_out_even_if_the_first_fails(project, provider):
    refusal = api_error(400, "Flagged by moderation")
    provider.reply = lambda request: refusal if "caught-0" in request.last else fail_when_bad(request)
    set_up_long(project, provider.name)
    assert cells(report(project, "run")["judges"][0]) == (19, 0, 0, 20)


@pytest.mark.parametrize("words", ["Unrecognized request argument supplied: prompt_cache_key", "Bad request"])
def test_a_gateway_that_refuses_the_marks_is_asked_without_them(project, model, words):
    refusal = api_error(400, words)
    model.reply = lambda request: refusal if b"prompt_cache" in request.raw else fail_when_bad(request)
    set_up_long(project, "gpt-6-luna")
    result = report(project, "run")
    assert (result["status"], cells(result["judges"][0])) == ("pass", (20, 0, 0, 20))


def test_a_deployment_is_cached_once_it_has_named_its_model(project, model):
    model.deployments = {"mine": "gpt-6-luna"}
    model.reply = lambda request: verdict(fail_when_bad(request), model="gpt-6-luna-2026-10-01")
    set_up_long(project, "mine")
    spent = report(project, "run", "--concurrency", "2")["usage"]
    assert spent["cache_read_tokens"] > 0.85 * spent["prompt_tokens"]


def test_the_configs_prices_may_name_the_cached_rates(project, model):
    counts = usage(1000, 0) | {"prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}}
    model.reply = lambda request: verdict(fail_when_bad(request), usage=counts)
    for rates, millionths in (({}, 1000), ({"cache_read": 0, "cache_write": 2}, 700)):
        set_up(project, top={"prices": {"judge-1": {"input": 1, "output": 0, **rates}}})
        assert report(project, "run", "--fresh")["usage"]["cost"] == pytest.approx(8 * millionths / 1e6)


def test_thinking_that_shows_only_in_the_total_is_counted(project, model):
    counts = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 1100}
    model.reply = lambda request: verdict(fail_when_bad(request), usage=counts)
    set_up(project, top={"model": "gemini-3.8-flash"})
    assert report(project, "run")["usage"]["completion_tokens"] == 8 * 1000


def test_a_comparison_keeps_the_cached_rates_when_it_is_saved(project, model):
    set_up_long(project, "gpt-6-luna")
    project.config({"model": "gpt-6-luna", "judges": {"tone": judge()}})
    project.cli("compare", "tone", "--format", "json", "--output", "before.json")
    billed = model.bill.total
    variants = project.cli("compare", "tone", "--against", "before.json", "--format", "json").json["variants"]
    assert [variant["cost"] for variant in variants] == pytest.approx([billed, billed])
    assert [len(variant["tokens"]["gpt-6-luna"]) for variant in variants] == [2, 2]
