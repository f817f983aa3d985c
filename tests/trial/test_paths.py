"""Which edits change the product, and which move its goalposts."""

import pytest

from tests.trial.shop import FATAL, FINE, MODEL, RULE, failing, headline_of, kinds


def is_changed(shop):
    return not shop.against_main("--dry-run").json["trial"]["unchanged"]


@pytest.mark.parametrize(
    ("paths", "file", "changes"),
    [
        ([], "lib/new.py", True),
        ([], "build/ignored.js", False),
        ([], "app/__pycache__/reply.pyc", False),
        ([], ".evalbot/records/polite.jsonl", False),
        ([], "other/.evalbot/records/polite.jsonl", False),
        (["!README.md", "!docs/"], "docs/deep/page.md", False),
        (["!README.md", "!docs/"], "app/README.md", True),
        (["app"], "app/.hidden/prompt.md", True),
        (["app"], "application.py", False),
        (["app/**", "!app/*.md"], "app/notes.md", False),
        (["app/**", "!**/*.md", "app/prompt.md"], "app/prompt.md", True),
        (["./app/*.{sh,md}"], "app/prompt.md", True),
        (["app/reply.sh", "app/[id]"], "app/[id]/route.js", True),
    ],
)
def test_the_last_pattern_that_matches_decides(shop, project, paths, file, changes):
    project.write(".gitignore", "build/\n")
    shop.start(paths=paths)
    project.write(file, "New.\n")
    assert is_changed(shop) == changes


def test_the_judges_files_are_no_part_of_the_product(shop, project, model):
    shop.start(judges=MODEL, paths=[])
    for file in ("evalbot.yml", "rubric.md", "golden.jsonl", "cases.jsonl"):
        project.write(file, project.read(file) + "\n")
    assert not is_changed(shop)


@pytest.mark.parametrize("edit", ["remove", "chmod", "link", "rename"])
def test_an_edit_is_the_same_product_before_and_after_its_commit(shop, project, edit):
    prompt = project.write("app/prompt é.md", "Be kind.\n")
    shop.start(trials=1, cases=2)
    edits = {
        "remove": prompt.unlink,
        "chmod": lambda: prompt.chmod(0o755),
        "link": lambda: (project / "app/link").symlink_to("prompt é.md"),
        "rename": lambda: prompt.rename(project / "app/other.md"),
    }
    edits[edit]()
    assert shop.against_main().runs == 4
    project.commit()
    assert shop.against_main().runs == 0


def test_a_moved_submodule_changes_the_product(shop, project):
    shop.start()
    (project / "app/lib").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},app/lib")
    assert is_changed(shop)


def test_the_report_is_no_part_of_the_product(shop):
    shop.start(paths=[], trials=1)
    assert [shop.trial("--output=report.json").runs for _ in range(2)] == [10, 0]


def test_a_config_in_a_folder_runs_there_and_sees_the_whole_repository(shop, project):
    project.write("evals/reply.sh", FINE)
    project.traces("evals/cases.jsonl", [{"id": "a", "input": "Q"}])
    config = {"product": {"command": "sh reply.sh", "cases": "cases.jsonl"}, "judges": RULE}
    project.config(config, "evals/evalbot.yml")
    project.commit()
    project.write("app/main.py", "")

    outcome = shop.against_main("--config=evals/evalbot.yml")
    assert (outcome.exit_code, outcome.json["trial"]["runs"]) == (0, 8)


@pytest.mark.parametrize(
    ("product", "message"),
    [
        ("paths: [ap/**]", "No file matches `ap/**`"),
        ("paths: [README.md, apps/**]", "The repository has `app`"),
        ("paths: [README.md, app/reply.js]", "The repository has `app/reply.sh`"),
        ("paths: [lib/**]", "No file matches `lib/**`"),
        ("paths: [app/**, !app/*.md ]", "quote"),
        ("paths:\n    - !README.md", "quote"),
        ("env: [KEY=sk-123]", "only the variables' names"),
        ("trials: 0", "product.trials"),
    ],
)
def test_a_mistake_in_the_config_is_refused(shop, project, product, message):
    shop.start()
    judges = "judges: {a: {severity: RISKY, rule: {must_not_match: BAD}}}"
    project.config(f"product:\n  command: sh app/reply.sh\n  cases: cases.jsonl\n  {product}\n{judges}")
    outcome = shop.trial()
    assert (outcome.exit_code, outcome.runs) == (2, 0)
    assert message in outcome.stderr


def test_a_pattern_for_files_to_come_is_named_where_nothing_runs(shop, project):
    shop.start(paths=["app/**", "package*.json"])
    project.write("README.md", "Another word.\n")
    assert "Pass: the product is unchanged" in headline_of(project)
    assert "no file matches `package*.json`" in headline_of(project)


def test_a_pattern_from_the_root_in_a_config_in_a_folder_is_refused(shop, project):
    shop.start()
    project.write("evals/reply.sh", FINE)
    product = {"command": "sh reply.sh", "cases": "../cases.jsonl", "paths": ["reply.sh", "app/**"]}
    project.config({"product": product, "judges": RULE}, "evals/evalbot.yml")
    assert "The repository has `app/reply.sh`" in shop.trial("--config=evals/evalbot.yml").stderr


def test_an_acceptance_outlasts_a_rebase_but_not_another_edit(shop, project):
    steps = "".join(f"# step {number}\n" for number in range(8))
    shop.start(steps + FINE, judges=FATAL, cases=1, trials=1)
    shop.script(steps + failing("c0"))
    project.commit()
    code = shop.against_main().json["findings"][0]["acceptance"]["code"]
    project.switch("main")
    shop.script(f"# new on main\n{steps}{FINE}")
    shop.configure(FATAL, trials=1, timeout=60)
    project.commit()
    project.switch("change")
    project.git("rebase", "main")

    rebased = shop.against_main("--accept", code)
    assert (rebased.exit_code, rebased.runs) == (0, 2)
    project.write("app/more.sh", "")
    assert shop.against_main("--accept", code).exit_code == 1


def test_an_unknown_base_is_refused_before_any_run(shop):
    shop.start()
    outcome = shop.trial("--base=mian")
    assert (outcome.exit_code, outcome.runs, "`mian`" in outcome.stderr) == (2, 0, True)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"paths": ["app/*.sh"]}, "narrowed"),
        ({"paths": ["app/**", "!app/new/**"]}, "narrowed"),
        ({"command": "sh ./app/reply.sh"}, "`product.command` changed"),
        ({"trials": 3}, "lowered: 4 → 3"),
        ({"baseline": "v2"}, "moved: `v1` → `v2`"),
        ({"baseline": None}, "moved: `v1` → `none`"),
        ({"paths": []}, None),
        ({"paths": ["app", "README.md"]}, None),
        ({"trials": 5, "timeout": 5, "setup": "true", "env": ["MODEL"]}, None),
    ],
    ids=str,
)
def test_asking_less_of_the_product_moves_a_goalpost(shop, project, change, reason):
    shop.start(baseline="v1")
    shop.configure(**{"baseline": "v1"} | change)

    outcome = project.cli("check", "--base=main", "--format=json")
    reasons = outcome.json["goalposts"]["reasons"]
    assert (outcome.exit_code, len(reasons)) == ((1, 1) if reason else (0, 0))
    assert all(reason in each for each in reasons)


def test_removing_or_rewording_a_case_needs_acceptance(shop, project):
    shop.start()
    shop.cases(9)
    project.write("cases.jsonl", project.read("cases.jsonl").replace("Question 2?", "Hello"))

    outcome = shop.against_main()
    assert kinds(outcome) == ["goalposts"]
    assert outcome.json["goalposts"]["reasons"] == ["1 case removed: `c9`", "1 case reworded: `c2`"]
    assert shop.against_main("--accept", outcome.json["goalposts"]["code"]).exit_code == 0


def test_removing_the_product_or_naming_its_file_as_a_rubric_needs_acceptance(shop, project):
    project.write("app/prompt.md", "Be kind.\n")
    shop.start()
    rule = {"polite": {"severity": "RISKY", "rule": {"must_not_match": "BAD"}}}
    project.traces("golden.jsonl", [{"id": "a", "output": "A", "label": "pass"}])
    draft = MODEL["polite"] | {"prompt": "app/prompt.md", "gate": False}
    shop.configure(rule | {"draft": draft})
    assert "no longer part of the product" in project.cli("check", "--base=main").stdout
    project.config({"judges": rule})
    assert "removed, so no change" in project.cli("check", "--base=main").stdout
