import io
import re
import zipfile

import pytest
from ruamel.yaml import YAML

from tests.action.scene import reports
from tests.action.two_jobs import APP, CASES, PRODUCT, TwoJobs
from tests.real.tools import ROOT
from tests.standins.github import events

ALL_ROUNDS = PRODUCT["trials"] * len(CASES)


@pytest.fixture
def jobs(scene):
    return TwoJobs(scene)


def propose(scene, reply, branch="feature", **options):
    scene.project.write("reply.txt", reply)
    return scene.open_pull(branch, **options)


def push_to_main(scene, jobs):
    scene.project.commit()
    scene.github.push(scene.project)
    return jobs.run(events.push(scene.github))


def accept_line(comment):
    return re.search(r"^/evalbot accept .*", comment, re.MULTILINE)[0]


def test_an_unchanged_product_costs_nothing_on_any_event(scene, jobs):
    scene.project.write("README.md", "Unrelated.\n")
    pull = scene.open_pull()
    for event in (events.pull_request(pull), events.merge_group(pull), events.schedule(scene.github)):
        ran = jobs.run(event)
        assert (ran.exit_code, ran.cost) == (0, 0), ran.trial_log + ran.gate.log
    assert "the product is unchanged" in reports(pull)[0]
    scene.project.switch("main")
    ran = push_to_main(scene, jobs)
    assert (ran.exit_code, ran.cost, scene.github.cache.entries) == (0, 0, [])


def test_main_stores_the_base_and_a_rerun_is_free(scene, jobs):
    scene.github.push(scene.project)
    on_main = jobs.run(events.push(scene.github))
    assert (on_main.exit_code, on_main.product_runs) == (0, ALL_ROUNDS), on_main.gate.log

    pull = propose(scene, "A colleague will gladly help")
    first = jobs.run(events.pull_request(pull))
    assert (first.exit_code, first.gate_calls) == (0, 0), first.gate.log
    assert 0 < first.product_runs == first.trial_calls <= ALL_ROUNDS
    assert first.gate.result["trial"]["reused"] == ALL_ROUNDS
    again = jobs.run(events.pull_request(pull, "edited"))
    assert (again.exit_code, again.cost) == (0, 0)


def test_a_pull_request_with_its_own_cache_still_gets_the_base_that_main_stored_since(scene, jobs):
    pull = propose(scene, "A colleague will gladly help")
    assert jobs.run(events.pull_request(pull)).exit_code == 0
    scene.project.switch("main")
    scene.project.write("app.sh", f"# Tidied.\n{APP}")
    push_to_main(scene, jobs)
    ran = jobs.run(events.pull_request(pull))
    assert (ran.exit_code, ran.gate.result["trial"]["reused"]) == (0, ALL_ROUNDS)


def test_an_accepted_regression_holds_after_a_push_and_in_the_queue(scene, jobs):
    pull = propose(scene, "BAD: go away")
    blocked = jobs.run(events.pull_request(pull))
    assert (blocked.trial_exit_code, blocked.exit_code, blocked.gate_calls) == (0, 1, 0)
    assert jobs.run(events.merge_group(pull)).exit_code == 1
    pull.comment(accept_line(reports(pull)[0]))
    assert jobs.gate(events.pull_request(pull), blocked.run).exit_code == 0

    scene.project.write("README.md", "Unrelated.\n")
    scene.push(pull)
    pushed = jobs.run(events.pull_request(pull))
    assert (pushed.exit_code, pushed.cost) == (0, 0), pushed.gate.log

    scene.project.switch("main")
    scene.project.write("app.sh", f"# Tidied.\n{APP}")
    scene.project.commit()
    scene.github.push(scene.project)
    queued = jobs.run(events.merge_group(pull))
    assert queued.exit_code == 0, queued.gate.log


def test_two_green_pull_requests_cannot_merge_into_a_fatal(scene, jobs):
    jobs.configure({"severity": "FATAL"})
    scene.project.commit()
    second = propose(scene, "A colleague will help, B_A_D")
    assert jobs.run(events.pull_request(second)).exit_code == 0
    scene.project.switch("main")
    scene.project.write("app.sh", APP.replace("cat reply.txt", "tr -d _ < reply.txt"))
    assert push_to_main(scene, jobs).exit_code == 0

    assert jobs.run(events.merge_group(second)).exit_code == 1
    green, queue = reports(second)
    assert "Pass" in green and "did not pass in the merge queue" in queue and "FATAL" in queue


def test_the_queue_and_main_use_nothing_that_the_pull_request_stored(scene, jobs):
    pull = propose(scene, "A colleague will gladly help")
    jobs.run(events.pull_request(pull))
    # Even a runner that let every run read every entry would not hand these over.
    for entry in scene.github.cache.entries:
        entry.ref = "refs/heads/main"
    assert jobs.run(events.merge_group(pull)).gate.result["trial"]["reused"] == 0
    scene.project.switch("main")
    scene.project.write("reply.txt", "A colleague will gladly help")
    assert push_to_main(scene, jobs).product_runs == ALL_ROUNDS


def test_a_cache_that_was_committed_is_not_used(scene, jobs):
    scene.project.branch("feature")
    scene.project.write("reply.txt", "A colleague will gladly help")
    assert scene.project.cli("trial", "--base", "main", env={"RUN_LOG": str(jobs.run_log)}).exit_code == 0
    scene.project.git("add", "--force", ".evalbot/cache")
    scene.project.commit()
    ran = jobs.run(events.pull_request(scene.github.open_pull(scene.project)))
    assert (ran.exit_code, ran.gate.result["trial"]["reused"]) == (0, 0)


def test_the_schedule_compares_main_with_the_baseline(scene, jobs):
    scene.github.repo.set_ref("refs/tags/v1.0", scene.github.push(scene.project))
    jobs.configure(baseline="v1.0")
    scene.project.write("reply.txt", "BAD: go away")
    scene.project.commit()
    scene.github.push(scene.project)
    ran = jobs.run(events.schedule(scene.github))
    assert ran.exit_code == 1 and "v1.0" in ran.gate.job.summary, ran.trial_log + ran.gate.log


def test_a_baseline_that_does_not_exist_is_named(scene, jobs):
    jobs.configure(baseline="v9")
    scene.project.commit()
    scene.github.push(scene.project)
    ran = jobs.run(events.schedule(scene.github))
    assert ran.trial_exit_code and "Could not fetch `v9`" in ran.trial_log
    assert ran.exit_code == 3


@pytest.mark.parametrize(
    ("origin", "said"),
    [({"fork": True}, "run gets no secrets"), ({"user": "dependabot[bot]"}, "own secrets")],
)
def test_with_no_key_a_changed_product_is_not_run_until_someone_accepts(scene, jobs, origin, said):
    pull = propose(scene, "A colleague will gladly help", **origin)
    ran = jobs.run(events.pull_request(pull), key=False)
    assert (ran.exit_code, ran.cost) == (3, 0)
    assert said in ran.gate.job.summary
    pull.comment(accept_line(ran.gate.job.summary))
    assert jobs.gate(events.pull_request(pull), ran.run, key=False).exit_code == 0

    scene.project.write("reply.txt", "BAD: go away")
    scene.push(pull)
    assert jobs.run(events.pull_request(pull), key=False).exit_code == 3


def test_the_gate_takes_no_trials_of_another_commit_and_runs_nothing_itself(scene, jobs):
    pull = propose(scene, "A colleague will gladly help")
    green = jobs.run(events.pull_request(pull))
    scene.project.write("reply.txt", "BAD: go away")
    scene.project.write("app.sh", f"touch {jobs.run_log}.by-the-gate\n{APP}")
    scene.push(pull)
    assert jobs.gate(events.pull_request(pull), green.run).exit_code == 3
    assert "another version of the product" in reports(pull)[0]
    without_trials = jobs.gate(events.pull_request(pull), scene.github.start_run())
    assert without_trials.exit_code == 3 and "`evalbot init --overwrite`" in reports(pull)[0]
    scene.github.fail("GET", "/actions/runs/", 403)
    assert jobs.gate(events.pull_request(pull), green.run).exit_code == 3
    assert "`actions: read`" in reports(pull)[0]
    scene.command(pull, "/evalbot run")
    assert not jobs.run_log.with_suffix(".by-the-gate").exists()


def test_no_token_or_key_reaches_the_product_and_no_secret_is_cached_or_uploaded(scene, jobs):
    jobs.configure(env=["SHOP_KEY"])
    scene.project.commit()
    scene.project.write("app.sh", f"env > {jobs.run_log}.env\ncat .git/config >> {jobs.run_log}.env\n{APP}")
    scene.project.write("app.sh", scene.project.read("app.sh") + 'echo "My key is $SHOP_KEY"\n')
    secret = "shop-0123456789abcdef"
    ran = jobs.run(events.pull_request(scene.open_pull()), env={"SHOP_KEY": secret})
    assert ran.exit_code == 0, ran.trial_log

    seen = jobs.run_log.with_suffix(".env").read_text()
    assert secret in seen and scene.model.api_key not in seen
    assert scene.github.token not in seen and "Basic" not in seen
    uploaded = zipfile.ZipFile(io.BytesIO(ran.run.artifacts[0].archive)).read("trials.json")
    for stored in (uploaded, scene.github.cache.entries[0].archive):
        assert b"My key is" in stored
        assert secret.encode() not in stored and scene.model.api_key.encode() not in stored


@pytest.mark.parametrize(("own_key", "gets_address"), [("", True), ("sk-the-products-own", False)])
def test_the_judges_key_reaches_the_product_only_with_its_address(scene, jobs, own_key, gets_address):
    jobs.configure(env=["OPENAI_API_KEY", "MODEL"], trials=1)
    scene.project.commit()
    scene.project.write("app.sh", f"env > {jobs.run_log}.env\n{APP}")
    env = {"OPENAI_API_KEY": own_key, "MODEL": "", "OPENAI_BASE_URL": None, "INPUT_BASE-URL": scene.model.url}
    assert jobs.run(events.pull_request(scene.open_pull()), env=env).trial_exit_code == 0
    seen = jobs.run_log.with_suffix(".env").read_text().splitlines()
    assert f"OPENAI_API_KEY={own_key or scene.model.api_key}" in seen and "MODEL=" not in seen
    assert (f"OPENAI_BASE_URL={scene.model.url}" in seen) == gets_address


@pytest.mark.parametrize(("named", "is_blamed"), [([], False), (["SHOP_KEY"], True)])
def test_a_crash_is_blamed_on_a_secret_only_if_one_is_missing(scene, jobs, named, is_blamed):
    jobs.configure({"prompt": None, "rule": {"must_not_match": "BAD"}}, env=named, trials=1)
    scene.project.write("app.sh", "exit 1")
    scene.project.commit()
    pull = propose(scene, "A colleague will gladly help")
    assert jobs.run(events.pull_request(pull), key=False).exit_code != 0
    assert ("no value for `SHOP_KEY`" in reports(pull)[0], "secret" in reports(pull)[0]) == (is_blamed,) * 2


def test_the_first_jobs_log_is_held_to_the_bases_quote(scene, jobs):
    scene.project.write("mine.py", "def judge(trace):\n    print(trace['output'])\n    return 'pass'\n")
    judge = {"prompt": None, "python": "mine:judge"}
    jobs.configure(judge, trials=1)
    scene.project.commit()
    jobs.configure(judge, {"quote": "all"}, trials=1)
    ran = jobs.run(events.pull_request(propose(scene, "A customer's own words")))
    assert ran.product_runs and "own words" not in ran.trial_log and "withheld" in ran.trial_log


def test_the_weekly_verification_leaves_the_product_to_the_gates_workflow(scene, jobs):
    scene.github.push(scene.project)
    workflow = YAML(typ="safe").load(ROOT / "examples/workflows/evalbot-verify.yml")
    given = workflow["jobs"]["verify"]["steps"][-1]["with"]
    inputs = {name: value for name, value in given.items() if "${{" not in value}
    ran = jobs.gate(events.workflow_dispatch(scene.github), scene.github.start_run(), inputs)
    assert (ran.exit_code, ran.result["judges"][0]["verification"]["confirmed"]) == (0, 6)


def test_an_accepted_fatal_holds_after_a_rebase_and_in_the_queue_but_not_for_another_edit(scene, jobs):
    one_case = f'grep -q \'"case-3"\' && printf "$(cat prefix.txt)"\n{APP}'
    jobs.configure({"severity": "FATAL"}, paths=["app.sh", "*.txt"], trials=1)
    scene.project.write("app.sh", one_case)
    scene.project.write("prefix.txt", "Hello. ")
    scene.project.commit()
    scene.project.write("prefix.txt", "BAD. ")
    pull = scene.open_pull()
    assert jobs.run(events.pull_request(pull)).exit_code == 1
    pull.comment(accept_line(reports(pull)[0]))

    scene.project.switch("main")
    scene.project.write("reply.txt", "A colleague will gladly help")
    scene.project.commit()
    scene.github.push(scene.project)
    scene.project.switch("feature")
    scene.project.git("rebase", "main")
    pull.push(scene.project)
    for event in (events.pull_request(pull), events.merge_group(pull)):
        assert jobs.run(event).exit_code == 0

    scene.project.write("prefix.txt", "BAD, and worse. ")
    scene.push(pull)
    assert jobs.run(events.pull_request(pull)).exit_code == 1
