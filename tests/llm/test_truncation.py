import pytest

from tests.llm.test_replies import judged
from tests.scenarios import golden, report, set_up, trace
from tests.standins.model import fail_when_bad, usage, verdict

OLLAMA = {"system_fingerprint": "fp_ollama"}


def errors(project, **options):
    return [problem["cause"] for problem in report(project, "run", **options)["judges"][0]["problems"]]


def with_window(window, per_word=1.3, **completion):
    """Counts as Ollama does: it drops the oldest messages until the rest fit, and then cuts the text."""

    def reply(request):
        system, *turns = (int(len(m["content"].split()) * per_word) + 4 for m in request.messages)
        while len(turns) > 1 and system + sum(turns) > window:
            turns.pop(0)
        return verdict(fail_when_bad(request), usage=usage(min(window, system + sum(turns))), **completion)

    return reply


@pytest.mark.parametrize(("prompt_tokens", "errors"), [(4096, 1), (9100, 0), (12, 0)])
def test_a_silently_truncated_trace_is_a_named_error(project, model, prompt_tokens, errors):
    long = "Customers sometimes describe their problem at considerable length. " * 1000
    tone = judged(project, model, verdict("fail", usage=usage(prompt_tokens)), input=long)
    assert [("truncated" in problem["cause"]) for problem in tone["problems"]] == [True] * errors


# Each count is that of o200k_base for the line, 100 times over.
@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        ("मेरा order अभी तक deliver नहीं हुआ, कृपया refund की स्थिति बताइए। ", 1802),
        ("माझी ऑर्डर अजून आलेली नाही, कृपया माहिती द्या. ", 1802),
        ("আমার অর্ডার এখনও আসেনি, অনুগ্রহ করে সাহায্য করুন। ", 1802),
        ("I'm sure it's fine, but I don't know and I can't tell. ", 1401),
        ("Мой заказ до сих пор не доставлен, пожалуйста помогите. ", 1401),
    ],
)
def test_a_whole_prompt_is_never_taken_for_a_cut_one(project, model, line, tokens):
    reply = verdict("fail", usage=usage(tokens + 80))
    assert judged(project, model, reply, input=line * 100)["errors"] == 0


@pytest.mark.parametrize(
    ("window", "server", "cut"), [(2048, {}, 1), (4096, {}, 0), (2000, OLLAMA, 1), (3000, OLLAMA, 0)]
)
def test_a_prompt_that_is_cut_only_a_little_is_found_by_a_probe(project, model, window, server, cut):
    set_up(project, [trace("a", "fail", input="word " * 1600), trace("b", "pass")])
    model.reply = with_window(window, body=server)
    assert len(errors(project)) == cut


@pytest.mark.parametrize(
    ("window", "word", "server", "dropped"),
    [
        (3000, "ab ", OLLAMA, 0),
        (1500, "ab ", OLLAMA, 8),
        (3000, "customer ", {}, 0),
        (1500, "customer ", {}, 8),
        (200, "customer ", {}, 8),
    ],
)
def test_one_dropped_example_is_an_error(project, model, window, word, server, dropped):
    examples = [trace(f"t{n}", "fail", split="train", input=word * 300) for n in range(4)]
    set_up(project, examples + golden(), examples=[example["id"] for example in examples])
    model.reply = with_window(window, body=server)
    assert ["dropped worked examples" in cause for cause in errors(project)] == [True] * dropped
    assert dropped or len(model.requests) <= 8 + 5


@pytest.mark.parametrize(("window", "has_errors"), [(9000, False), (2000, True)])
def test_ever_longer_traces_seldom_cost_a_local_server_its_cached_examples(
    project, model, window, has_errors
):
    examples = [trace(f"t{n}", "fail", split="train", input="ab " * 300) for n in range(4)]
    rows = [row | {"input": "customer " * 100 * (n + 1)} for n, row in enumerate(golden())]
    set_up(project, examples + rows, examples=[example["id"] for example in examples])
    model.reply = with_window(window, per_word=1, body=OLLAMA)
    problems = report(project, "run", "--concurrency", "1")["judges"][0]["problems"]

    def fits(request):
        return sum(len(message["content"].split()) + 4 for message in request.messages) <= window

    asked = {row["id"]: next(r for r in model.requests if row["output"] in r.last) for row in rows}
    too_long = [id for id, request in asked.items() if not fits(request)]
    assert ([problem["id"] for problem in problems], bool(too_long)) == (too_long, has_errors)
    without_first_example = [request for request in model.requests if request.messages[1]["content"] == "."]
    assert has_errors or len(without_first_example) == 1
