"""Users' histories and acceptances hold these digests. They are what version 0.3.0 gave."""

from evalbot.core.digest import digest
from evalbot.pipeline.project import Project
from tests.scenarios import start_in_format_1

CONFIG = """\
model: m
prices: {m: {input: 1, output: 2}}
limits: {RISKY: 2}
judges:
  plain: {severity: RISKY, golden: g.jsonl, prompt: r.md, budget: {missed: 1}, waivers: {a: Unclear}}
  graded:
    {severity: RISKY, golden: g.jsonl, prompt: r.md, scale: 0-3, cut: 2, repeats: 3, endpoint: cheap,
     leave_out: image, params: {temperature: 0, stop: {a: null}}, response_format: none, show: output}
  cascade: {severity: RISKY, golden: g.jsonl, stages: [plain, {judge: graded, min_confidence: 0.5}]}
  field: {severity: RISKY, golden: g.jsonl, verdict: {field: v, reasoning: why, fail: n, pass: y}}
  rule: {severity: FATAL, rule: {field: output, must_match: x, arguments: {refund: {equal: order}}}}
  code: {severity: RISKY, golden: g.jsonl, python: "checks:judge"}
"""


def open_project(project):
    project.write("evalbot.yml", CONFIG)
    project.write("r.md", "Fail a rude reply.")
    for name in ("plain", "graded", "cascade"):
        start_in_format_1(project, name)
    return Project.open(project / "evalbot.yml")


def test_each_kind_keeps_its_definition(project):
    opened = open_project(project)
    definitions = {name: opened.judge(name).definition() for name in opened.config.judges}
    assert digest(definitions) == "b898df56fab66977"


def test_a_new_key_at_its_default_moves_no_acceptance_code(project):
    assert digest(open_project(project).config.settings()) == "c1d38499da95808b"


def test_a_new_key_that_is_set_is_covered(project):
    before = open_project(project).config.settings()
    project.write("evalbot.yml", CONFIG.replace("severity: FATAL,", "severity: FATAL, known_failures: true,"))
    assert Project.open(project / "evalbot.yml").config.settings() != before
