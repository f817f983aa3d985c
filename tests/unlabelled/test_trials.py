"""Stored trials serve as unlabelled traces, on a developer's machine and in the Action's two jobs."""

from tests.action.scene import reports
from tests.action.two_jobs import CASES, TwoJobs
from tests.scenarios import report
from tests.standins.github import events
from tests.trial.shop import GOLDEN, MODEL, Shop, failing
from tests.unlabelled.edit import EDITED, reply

CURT = failing("c0|c1|g0", "CURT, $$")


def open_shop(project, model, **settings):
    model.reply = reply
    shop = Shop(project)
    shop.start(CURT, judges=MODEL, trials=1, **settings)
    return shop


def test_trial_and_run_use_the_stored_trials_and_do_not_run_the_product(project, model):
    shop = open_shop(project, model)
    shop.store_main()
    project.write("rubric.md", EDITED)
    tried = shop.against_main()
    [changes] = tried.json["unlabelled"]
    assert (tried.exit_code, tried.runs, changes["compared"], len(changes["now_pass"])) == (0, 0, 10, 2)
    # The old judge's verdicts are in the cache since main's trial.
    assert tried.json["usage"]["calls"] == len(GOLDEN) + 10
    again = report(project, "run", "--base", "main")
    assert (again["unlabelled"], again["usage"]["calls"]) == ([changes], 0)


def test_a_damaged_store_leaves_the_status(project, model):
    open_shop(project, model)
    project.write("rubric.md", EDITED)
    project.write(".evalbot/cache/trials.sqlite", "This is no database. " * 50)
    result = report(project, "run", "--base", "main")
    assert result["status"] == "pass"
    assert "The stored trials cannot be used" in result["unlabelled"][0]["incomplete"]


def test_the_trial_of_a_test_case_is_held_out(project, model):
    shop = open_shop(project, model)
    project.traces("golden.jsonl", [row | {"split": "test"} for row in GOLDEN])
    project.traces("cases.jsonl", [{"id": "g0", "input": "Held out?"}])
    shop.store_main()
    project.write("rubric.md", EDITED)
    [changed] = report(project, "run", "--base", "main")["unlabelled"][0]["now_pass"]
    assert (changed["held_out"], changed["text"], changed["reasoning"]) == (True, {}, None)


def test_the_action_compares_on_mains_trials_once(scene):
    scene.model.reply = reply
    jobs = TwoJobs(scene)
    jobs.configure(trials=1)
    scene.project.write("reply.txt", "CURT and private")
    scene.project.commit()
    scene.github.push(scene.project)
    assert jobs.run(events.push(scene.github)).exit_code == 0

    scene.project.write("handoff.md", EDITED)
    scene.record()
    pull = scene.open_pull()
    first = jobs.run(events.pull_request(pull))
    cases = len(CASES)
    assert (first.exit_code, first.product_runs, first.trial_calls) == (0, 0, cases), first.gate.log
    [comment] = reports(pull)
    effect = f"on {cases} unlabelled traces, this edit passes {cases} that failed before, and fails none."
    assert effect in comment
    assert "run `evalbot trial && evalbot run --base " in comment
    assert f"The `trial` job: {cases} model calls" in comment
    assert "private" not in comment + first.gate.log + first.trial_log
    assert not any("private" in request.last for request in scene.model.requests[first.trial_calls :])

    again = jobs.run(events.pull_request(pull, "edited"))
    assert (again.trial_calls, reports(pull)[0].count(f"passes {cases} that")) == (0, 1)
    assert jobs.run(events.merge_group(pull)).gate_calls == 0


def test_the_action_alone_uses_the_golden_files_and_the_queue_skips_it(scene):
    scene.model.reply = reply
    scene.add({"id": "u1", "output": "CURT."}, {"id": "u2", "output": "SLOW."})
    scene.project.commit()
    scene.github.push(scene.project)
    scene.project.write("handoff.md", EDITED)
    scene.record()
    pull = scene.open_pull()
    assert scene.check(pull).exit_code == 0
    assert "on 2 unlabelled traces, this edit passes 1 that failed before, and fails 1." in reports(pull)[0]
    scene.model.requests.clear()
    assert (scene.act(events.merge_group(pull)).exit_code, scene.model.requests) == (0, [])


def test_a_rule_without_golden_files_is_compared_and_review_is_not_offered(project):
    shop = Shop(project)
    shop.start(CURT, trials=1)
    shop.store_main()
    shop.configure({"polite": {"severity": "RISKY", "rule": {"must_not_match": ["BAD", "CURT"]}}}, trials=1)
    shown = project.cli("trial", "--base", "main").stdout
    assert "on 10 unlabelled traces, this edit fails 2 that passed before." in shown
    assert "evalbot review" not in shown
