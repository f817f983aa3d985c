"""A pull request chooses the paths and the text. Neither may reach past the workspace or into the runner."""

import pytest

from tests.action.scene import MISSED, reports
from tests.standins.model import verdict

COMMANDS = "x\n::set-output name=status::pass\r::warning::forged\n  ::notice::forged ##[error]forged"
NOISY_JUDGE = """
import os, subprocess, sys

def judge(trace):
    print(trace["output"])
    print(trace["output"], file=sys.__stdout__)
    os.write(2, trace["output"].encode())
    subprocess.run(["echo", trace["output"]])
    print(os.environ["INPUT_GITHUB-TOKEN"])
    return "pass", os.environ["INPUT_API-KEY"]
"""


@pytest.fixture
def outside(scene, tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "private.jsonl").write_text('{"id": "private-id", "output": "BAD", "label": "fail"}\n')
    (scene.project / "out").mkdir()
    (scene.project / "out/link").symlink_to(folder)
    return folder


@pytest.mark.parametrize(
    "inputs",
    [
        {"config": "../../outside/private.jsonl"},
        {"config": "out/link/private.jsonl"},
        {"traces": "out/link/private.jsonl"},
        {"traces": "golden.jsonl\nout/*/*.jsonl"},
        {"traces": "out"},
        {"traces": "../../outside/*.jsonl"},
    ],
)
def test_no_input_leads_outside_the_workspace(scene, outside, inputs):
    ran = scene.check(scene.open_pull(), inputs)
    assert (ran.exit_code, scene.model.requests) == (2, [])
    assert "outside the repository" in ran.log and "private-id" not in ran.log


@pytest.mark.parametrize("target", ["../out/link", "../out/loop/../link"])
def test_no_file_is_written_through_a_link(scene, outside, target):
    (scene.project / "out/loop").symlink_to("loop")
    (scene.project / ".evalbot/results").symlink_to(target)
    assert scene.check(scene.open_pull()).exit_code == 2
    assert [file.name for file in outside.iterdir()] == ["private.jsonl"]


def test_a_link_to_itself_is_no_file(scene):
    (scene.project / "loop.jsonl").symlink_to("loop.jsonl")
    scene.configure(golden="loop.jsonl")
    ran = scene.check(scene.open_pull())
    assert ran.exit_code == 2 and "No file matches" in ran.log


def test_traces_come_one_a_line(scene):
    for name in ("cheap", "costly model"):
        scene.project.traces(f"out/{name}.jsonl", [{"id": "a", "output": f"Fine, says {name}."}])
    pull = scene.open_pull()
    workspace = scene.github.checkout(pull.merge_ref)
    ran = scene.check(
        pull, {"traces": f"out/ch*\n\n{workspace / 'out/costly model.jsonl'}\n"}, workspace=workspace
    )
    assert [file["path"] for file in ran.result["traces"]["files"]] == ["out/ch*", "out/costly model.jsonl"]


def assert_only_its_own_commands(ran):
    assert ran.exit_code == 1
    assert all(line.startswith("::error ") and "##[" not in line for line in ran.runner_commands)
    assert "forged" in ran.log


def test_trace_and_model_text_are_no_runner_commands(scene):
    scene.add(MISSED | {"id": COMMANDS, "output": COMMANDS})
    scene.model.reply = lambda request: verdict("pass", COMMANDS)
    assert_only_its_own_commands(scene.check(scene.open_pull()))


def test_a_python_judge_prints_no_runner_command_and_no_secret(scene):
    scene.project.write("noisy.py", NOISY_JUDGE)
    scene.configure(prompt=None, python="noisy:judge")
    scene.add(MISSED | {"output": COMMANDS})
    pull = scene.open_pull()
    ran = scene.check(pull, process=True)
    assert_only_its_own_commands(ran)
    files = [path.read_text() for path in (ran.workspace / ".evalbot").rglob("*") if path.is_file()]
    written = "".join([ran.log, ran.job.summary, *reports(pull), *files])
    assert "***" in written and scene.model.api_key not in written and scene.github.token not in written


@pytest.mark.parametrize(
    "source",
    [
        "def judge(trace): return 'pass', 'It sent ' + KEY",
        "def judge(trace): raise OSError('Refused: ' + KEY)",
        "raise OSError('Refused: ' + KEY)",
    ],
)
def test_a_long_key_is_redacted_before_it_is_wrapped_clipped_or_escaped(scene, source):
    scene.project.write("mine.py", f"import os\nKEY = os.environ['INPUT_API-KEY']\n{source}\n")
    scene.configure(prompt=None, python="mine:judge")
    pull = scene.open_pull()
    ran = scene.check(pull, {"api-key": "sk-" + "hush_" * 70})
    assert "hush" not in "".join([ran.log, ran.job.summary, *reports(pull)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("live.jsonl", '{"id": "a", "output": "Dear customer" "x"}'),
        ("live.json", '[{"id": "a", "output": Dear customer}]'),
        ("live.csv", 'id,output\na,"Dear customer\n'),
        ("live.csv", "id,output\na,Dear,customer,Dear customer\n"),
        ("live.jsonl", '{"id": "a", "text": "Dear customer"}'),
    ],
)
def test_an_error_in_the_products_traces_quotes_none_of_them(scene, name, content):
    scene.project.write(name, content)
    pull = scene.open_pull()
    ran = scene.check(pull, {"traces": name})
    assert ran.exit_code == 2 and "customer" not in "".join([ran.log, ran.job.summary, *reports(pull)])
