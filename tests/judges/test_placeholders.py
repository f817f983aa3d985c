"""A placeholder that no trace fills would leave the judge blind, with no other sign."""

import pytest

from tests.scenarios import set_up


def chat(id, label, **more):
    messages = [
        {"role": "user", "content": f"Question {id}"},
        {"role": "assistant", "content": label, **more},
    ]
    return {"id": id, "label": label, "messages": messages}


def run_with(project, rubric, traces=None, command="run"):
    set_up(project, traces or [chat("a", "pass"), chat("b", "fail")], prompt="own.md")
    project.write("own.md", f"Fail a rude reply.\n{rubric}")
    return project.cli(command)


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize(
    ("rubric", "path"),
    [
        ("{{ messages[0].text }} {{ messages[-1].content }}", "messages[0].text"),
        ("{{ messages[-1]['text'] | trim }}", "messages[-1].text"),
        ("{{ messages[7].content }}", "messages[7].content"),
        ("{{ (messages | last).text }}", "(messages | last).text"),
        ("{% for m in messages %}{{ m.role }}: {{ m.text }}{% endfor %}", "m.text"),
        ("{% for m in messages if m.role == 'user' %}{{ m.text }}{% endfor %}", "m.text"),
        ("{% for part in messages[0].parts %}{{ part }}{% endfor %}", "messages[0].parts"),
        ("{{ messages | map(attribute='text') | join }}", "map(attribute='text')"),
    ],
)
def test_a_path_that_no_trace_has_is_refused_before_any_call(project, model, command, rubric, path):
    outcome = run_with(project, rubric, command=command)
    assert outcome.exit_code == 2
    assert f"own.md:2: The rubric places `{path}`, which no trace has" in outcome.stderr
    assert not model.requests


def test_the_refusal_names_the_keys_that_are_there(project, model):
    assert "The keys there are `role`, `content`." in run_with(project, "{{ messages[0].text }}").stderr


@pytest.mark.parametrize(
    "rubric",
    [
        "{{ messages[0].name | default('') }}",
        "{{ messages[0].name or messages[0].role }}",
        "{% if messages[0].name %}{{ messages[0].name }}{% endif %}",
        "{{ messages[0].name if messages[0].name is defined else '' }}",
        "{% for m in messages %}{{ loop.index }} {{ m.content.strip() }} {{ m.get('name', '') }}{% endfor %}",
        "{% for m in messages[1:] if m.name %}{{ m.name }}{% endfor %}",
    ],
)
def test_a_path_that_may_be_absent_on_purpose_is_allowed(project, model, rubric):
    assert run_with(project, rubric + "{{ messages }}").exit_code != 2
    assert len(model.requests) == 2


def test_one_trace_that_fills_it_is_enough_however_late(project):
    traces = [chat(f"t{number}", "pass") for number in range(250)] + [chat("last", "fail", name="Ada")]
    assert run_with(project, "{{ messages[1].name }}", traces, command="check").exit_code != 2
