import subprocess
import sys

import pytest

from evalbot.core.verdicts import TokenCount
from evalbot.llm.endpoints import DEFAULT_MODEL
from evalbot.llm.prices import cost_of
from evalbot.pipeline.project import Project
from tests.scenarios import report, set_up
from tests.standins.model import fail_when_bad, usage, verdict


@pytest.mark.parametrize(
    ("top", "tokens", "dollars"),
    [
        ({"model": "gpt-6-luna"}, usage(100_000, 1000), 8 * (0.01 + 0.0005)),
        ({"model": "gpt-6-luna", "prices": {"gpt-6-luna": {"input": 1, "output": 0}}}, usage(1000), 0.008),
        ({"model": "gpt-6-luna"}, None, None),
        ({"model": "llama3.2:3b"}, usage(1000), None),
    ],
    ids=["list price, not the long-prompt tier", "override", "no usage", "unknown"],
)
def test_a_run_says_what_it_cost(project, model, top, tokens, dollars):
    model.reply = lambda request: verdict(fail_when_bad(request), usage=tokens)
    set_up(project, top=top)
    assert report(project, "run")["usage"]["cost"] == pytest.approx(dollars)


def test_a_dry_run_estimates_the_cost(project, model):
    model.reply = lambda request: verdict(fail_when_bad(request), "Because. " * 60)
    set_up(project, top={"model": DEFAULT_MODEL}, repeats="auto")
    estimate = report(project, "run", "--dry-run")["usage"]["cost"]
    assert estimate == pytest.approx(report(project, "run")["usage"]["cost"], rel=0.2)


def test_the_address_decides_whose_price_applies(project):
    set_up(project)
    config, tokens = (
        Project.open(project / "evalbot.yml").config,
        {"openai/gpt-4o-mini": TokenCount(1_000_000)},
    )
    assert cost_of(tokens, config) is None
    assert cost_of(tokens, config, {"OPENAI_BASE_URL": "https://openrouter.ai/api/v1"}) == 0.15


def test_a_program_that_uses_genai_prices_itself_gets_no_warning(project, model):
    set_up(project, top={"model": DEFAULT_MODEL})
    program = "import evalbot, genai_prices.data; assert evalbot.run().usage.cost"
    subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", program], cwd=project.root, check=True
    )


def test_prices_are_loaded_only_where_a_call_was_made(project, model):
    set_up(project, top={"model": DEFAULT_MODEL})
    evalbot = [sys.executable, "-X", "importtime", "-m", "evalbot"]
    logs = [
        subprocess.run([*evalbot, name], cwd=project.root, capture_output=True, text=True, check=True)
        for name in ("run", "run", "check")
    ]
    assert ["genai_prices" in log.stderr for log in logs] == [True, False, False]
    assert "sqlite3" not in logs[2].stderr
