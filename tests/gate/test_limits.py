"""Runaway input is refused by a real process, under a cap on memory and processor time."""

import resource

import pytest

from tests.scenarios import golden, set_up, trace


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def refusal(project):
    outcome = project.process("run", preexec_fn=capped)
    assert outcome.exit_code == 2, outcome.output
    return outcome.stderr


def test_a_yaml_alias_bomb(project):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    project.write("evalbot.yml", "\n".join(["a0: &a0 [x]", *levels]))
    assert "aliases expand" in refusal(project)


def test_deeply_nested_yaml(project):
    project.write("evalbot.yml", "judges: " + "[" * 5000 + "]" * 5000)
    assert "nested" in refusal(project)


@pytest.mark.parametrize("pattern", [r"^(a|aa|a?)+$", r"((a{1000}){1000}){1000}", r"a{4000000000}"])
def test_a_runaway_pattern(project, pattern):
    set_up(
        project, [*golden(), trace("x", "pass", output="a" * 80 + "!")], None, rule={"must_match": pattern}
    )
    assert pattern in refusal(project)


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% for a in range(99999) %}{{ range(99999) | select('none') | first }}{% endfor %}",
        "{{ 'a' * 10000000000 }}",
        "{{ 9 ** 9999999999 }}",
        "{{ output.ljust(10000000000) }}",
        "{{ output | center(10000000000) }}",
        "{{ output" + " | replace('', output)" * 12 + " }}",
        "{{ output" + " | join(output)" * 12 + " }}",
        "{{ output" + " | tojson" * 40 + " }}",
        "{% set a = output %}" + "{% set a = a ~ a %}" * 40,
        "{% macro f() %}{{ f() }}{{ f() }}{% endmacro %}{{ f() }}",
        "{{ output.__class__.__mro__ }}",
        "{% include 'evalbot.yml' %}",
        "{{ " + "(" * 3000 + "1" + ")" * 3000 + " }}",
    ],
    ids=range(14),
)
def test_a_runaway_template(project, model, template):
    set_up(project)
    project.write("tone.md", template)
    assert "tone.md" in refusal(project)
    assert not model.requests
