"""How the command is run: its environment, its faults, and its processes."""

import json
import os
import signal
import tempfile
import time
import venv
from pathlib import Path

import psutil
import pytest

from tests.trial.shop import FINE, MODEL, REWORDED, failing, kinds

KEY = "sk-shop-0123456789abcdef"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_tokens_and_judges_keys_are_withheld_unless_env_names_them(shop, tmp_path):
    withheld = [
        "GITHUB_TOKEN",
        "ACTIONS_RUNTIME_TOKEN",
        "INPUT_API-KEY",
        "OPENAI_API_KEY",
        "EVALBOT_X_API_KEY",
    ]
    shop.start(
        f"env > {tmp_path}/command; {FINE}",
        cases=1,
        trials=1,
        env=["ANTHROPIC_API_KEY"],
        setup=f"env > {tmp_path}/setup",
    )

    shop.trial(env=dict.fromkeys([*withheld, "ANTHROPIC_API_KEY", "SHOP_MODE"], "a-value"))
    for step in ("setup", "command"):
        names = {line.partition("=")[0] for line in (tmp_path / step).read_text().splitlines()}
        assert names >= {"ANTHROPIC_API_KEY", "SHOP_MODE"}
        assert names.isdisjoint(withheld)


def test_a_crash_for_a_withheld_key_says_how_to_pass_it(shop):
    shop.start("echo 'OPENAI_API_KEY is not set' >&2; exit 1")
    outcome = shop.trial(env={"OPENAI_API_KEY": KEY})
    assert "only if `env` names it" in outcome.json["trial"]["not_run"]


def test_secrets_are_masked_in_the_cache_the_handover_and_the_judges_prompt(shop, project, model, tmp_path):
    script = 'case $id in c0) echo "$SHOP_KEY" >&2; exit 1;; *) echo "$SHOP_KEY $DATABASE $MODEL";; esac'
    shop.start(script, judges=MODEL, cases=3, trials=1, env=["SHOP_KEY", "DATABASE", "MODEL"])
    env = {"SHOP_KEY": KEY, "DATABASE": "postgres://shop:hunter22@db/shop", "MODEL": "claude-haiku-5-5"}

    shop.trial("--hand-over", tmp_path / "trials.json", env=env)
    files = [tmp_path / "trials.json", *(project / ".evalbot/cache").iterdir()]
    everything = b"".join(file.read_bytes() for file in files) + model.requests[-1].last.encode()
    assert KEY.encode() not in everything
    assert b"hunter22" not in everything
    assert "[masked SHOP_KEY] [masked DATABASE] claude-haiku-5-5" in model.requests[-1].last


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("exit 7", "exited with 7"), ("sleep 30", "timed out after 0.5 s"), ("kill -9 $$", "137")],
)
def test_a_crash_or_timeout_is_an_unfinished_trial_with_its_stderr(shop, fault, cause):
    shop.start(f"echo 'Out of stock' >&2; {fault}", cases=1, trials=1, timeout=0.5)
    outcome = shop.trial()
    assert outcome.exit_code == 3
    assert cause in outcome.stdout
    assert "Out of stock" in outcome.stdout


@pytest.mark.parametrize(("quote", "is_shown"), [("golden", False), ("all", True)])
def test_stderr_obeys_quote_in_ci(shop, project, tmp_path, quote, is_shown):
    shop.start("echo 'Dear Ms Quill' >&2; exit 1", cases=1)
    shop.configure(top={"quote": quote})

    outcome = shop.trial(env={"CI": "true"})
    shop.trial("--hand-over", tmp_path / "trials.json", env={"CI": "true"})
    assert ("Quill" in outcome.output) == is_shown
    assert ("only under `quote: all`" in outcome.output) != is_shown
    assert ("Quill" in (tmp_path / "trials.json").read_text()) == is_shown


def test_an_outage_is_no_dead_end_and_no_base(shop):
    script = f'[ -z "$OUTAGE" ] || exit 1; {FINE}'
    shop.start(script)
    on_main = shop.store_main(env={"OUTAGE": "1"})
    assert (on_main.exit_code, on_main.runs) == (3, 10)
    shop.script(f"{script} # tidied")
    assert shop.against_main(env={"OUTAGE": "1"}).exit_code == 3

    outcome = shop.against_main()
    assert (outcome.exit_code, len(outcome.head_runs), len(outcome.base_runs)) == (0, 20, 20)


@pytest.mark.parametrize(("outage", "exit_code"), [("1", 3), ("", 1)])
def test_a_head_that_cannot_run_blocks_only_if_a_fresh_base_can(shop, outage, exit_code):
    shop.start(f'[ -z "$OUTAGE" ] || exit 1; {FINE}', trials=2)
    shop.store_main()
    shop.script("exit 1")

    outcome = shop.against_main(env={"OUTAGE": outage})
    assert (outcome.exit_code, len(outcome.head_runs), len(outcome.base_runs)) == (exit_code, 10, 10)
    assert "cases_left_out" not in kinds(outcome)


def test_the_sides_take_turns_so_that_a_bad_minute_hits_both(shop, tmp_path):
    shop.start(f"echo base >> {tmp_path}/order; {FINE}", cases=2, trials=1)
    shop.script(f"echo head >> {tmp_path}/order; {FINE}")
    shop.against_main("--jobs=1")
    assert (tmp_path / "order").read_text().split() == ["head", "base"] * 2


@pytest.mark.parametrize(("quote", "is_shown"), [("golden", True), ("none", False)])
def test_a_failed_setup_is_reported_once_and_nothing_runs(shop, quote, is_shown):
    shop.start()
    shop.configure(setup="echo Lock file is out of date >&2; exit 4", top={"quote": quote})

    outcome = shop.against_main(env={"CI": "true"})
    assert (outcome.exit_code, outcome.runs, kinds(outcome)) == (3, 0, ["product_not_run"])
    assert "`setup` exited with 4" in outcome.stdout
    assert ("Lock file is" in outcome.stderr) == is_shown


def test_a_crash_for_an_unset_variable_names_it(shop):
    shop.start("echo 'KeyError: SHOP_KEY' >&2; exit 1", env=["SHOP_KEY"], cases=1, trials=1)
    assert "asks for `SHOP_KEY`, which is not set" in shop.trial().stdout


def test_a_placeholder_for_a_key_is_left_in_the_replies(shop, model):
    shop.start("echo Is there anything else?", judges=MODEL, cases=1, trials=1)
    shop.trial(env={"OPENAI_API_KEY": "anything"})
    assert "Is there anything else?" in model.requests[-1].last


def test_in_a_git_hook_the_base_leaves_what_is_staged_alone(shop, project):
    shop.start(cases=1, trials=1)
    shop.script(REWORDED)
    project.git("add", "--all")

    hook = {"GIT_INDEX_FILE": str(project / ".git/index"), "GIT_DIR": str(project / ".git")}
    assert shop.against_main(env=hook).base_runs == ["c0"]
    assert project.git("diff", "--cached", "--name-only").split() == ["app/reply.sh"]


def test_an_outage_in_later_rounds_is_not_kept(shop, tmp_path):
    shop.start(f'[ -z "$OUTAGE" ] || mkdir {tmp_path}/$id || exit 1; {FINE}')
    assert shop.trial(env={"OUTAGE": "1"}).exit_code == 3
    outcome = shop.trial()
    assert (outcome.exit_code, outcome.runs) == (0, 30)


def test_a_case_that_crashed_once_is_tried_again_and_a_rerun_tries_only_those_that_never_finished(
    shop, tmp_path
):
    shop.start()
    shop.script(f"case $id in c1) exit 1;; c2) mkdir {tmp_path}/once && exit 1;; esac; {FINE}")

    first = shop.against_main()
    assert first.exit_code != 0
    assert first.head_runs.count("c1") == 4
    assert first.head_runs.count("c2") >= 2
    assert set(shop.against_main().head_runs) == {"c1"}


def test_setup_runs_once_in_each_checkout_that_runs(shop, project, tmp_path):
    project.write(".gitignore", "installed\n")
    shop.start(f"test -f installed && {FINE}", setup=f"touch installed; echo $PWD >> {tmp_path}/setups")
    shop.script(f"test -f installed && {FINE} # tidied")

    assert shop.against_main().exit_code == 0
    assert shop.against_main().exit_code == 0
    folders = (tmp_path / "setups").read_text().splitlines()
    assert len(folders) == len(set(folders)) == 2
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_a_base_that_cannot_run_is_undecided_and_says_why(shop, project):
    project.write(".gitignore", "installed\n")
    project.write("installed", "")
    shop.start(f"cat installed && {FINE}")
    shop.script(f"cat installed && {FINE} # tidied")

    outcome = shop.against_main()
    assert (outcome.exit_code, outcome.runs, kinds(outcome)) == (3, 20, ["product_not_run"])
    assert "`setup` must install" in outcome.stdout
    assert "No such file" in outcome.stderr


def test_the_base_runs_its_own_code_where_a_variable_points_into_the_work_tree(shop, project):
    project.write("app/words.sh", FINE)
    shop.start('. "$SHOP_CODE/words.sh"')
    project.write("app/words.sh", failing("*"))

    assert kinds(shop.against_main(env={"SHOP_CODE": str(project / "app")})) == ["regression"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The packages of an activated virtual environment."""
    venv.create(tmp_path / "venv", symlinks=True)
    monkeypatch.setenv("PATH", str(tmp_path / "venv/bin"), prepend=":")
    return next(tmp_path.glob("venv/lib/*/site-packages"))


def test_each_side_runs_what_its_own_setup_installed_into_a_shared_python(shop, project, site):
    # As `pip install .` does.
    details = site / "shop-1.dist-info"
    install = f"mkdir -p {details}; echo {{}} $PWD > {details}/direct_url.json; cp app/words.sh {site}"
    project.write("app/words.sh", FINE)
    shop.start(f". {site}/words.sh", setup=install, trials=1)
    project.write("app/words.sh", failing("*"))

    assert kinds(shop.against_main()) == ["regression"]
    assert (site / "words.sh").read_text() == project.read("app/words.sh")


def test_the_base_runs_its_own_code_under_an_editable_install(shop, project, site):
    (site / "shop-1.dist-info").mkdir()
    origin = {"url": project.root.as_uri(), "dir_info": {"editable": True}}
    (site / "shop-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    project.write("src/shop.py", "print('Fine')")
    # As a `.pth` file does, this puts the work tree last on the path.
    script = f"""python -S -c 'import sys; sys.path.append("{project / "src"}"); import shop'"""
    shop.start(script, paths=["app", "src"], cases=7, trials=1)
    project.write("src/shop.py", "print('BAD')")

    assert kinds(shop.against_main()) == ["regression"]


def test_trials_run_side_by_side(shop, tmp_path):
    (tmp_path / "started").mkdir()
    all_started = (
        f'touch {tmp_path}/started/$id; until [ "$(ls {tmp_path}/started | wc -l)" = 4 ]; do sleep 0.02; done'
    )
    shop.start(f"{all_started}; {FINE}", cases=4, trials=1, timeout=30)
    assert shop.trial("--jobs=4").exit_code == 0


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="Only on Linux does evalbot adopt orphans.")
def test_ended_trials_leave_no_process_to_count_against_a_limit(shop, tmp_path):
    children = f"[ $id != c29 ] || grep -ls ') Z {os.getpid()} ' /proc/*/stat > {tmp_path}/children"
    shop.start(f"{children}; {FINE}", cases=30, trials=1)
    shop.trial("--jobs=1")
    assert len(set((tmp_path / "children").read_text().split())) < 10


def test_no_child_or_daemon_survives_a_trial(shop, tmp_path):
    daemon = f"setsid sh -c 'echo $$ >> {tmp_path}/pids; touch {tmp_path}/up; exec sleep 60' &"
    wait = f"until [ -f {tmp_path}/up ]; do sleep 0.01; done"
    shop.start(f"sleep 60 & echo $! >> {tmp_path}/pids; {daemon} {wait}; {FINE}", cases=1, trials=1)

    assert shop.trial().exit_code == 0
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 2
    assert not any(map(is_running, pids))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_goes_on_where_it_was(
    shop, project, tmp_path, monkeypatch, number
):
    pids = tmp_path / "pids"
    shop.start(trials=1)
    shop.script(f'if [ $id = c6 ] && [ -n "$HANG" ]; then sleep 60 & echo $$ $! > {pids}; wait; fi; {FINE}')
    process = project.spawn(
        *("trial", "--base=main", "--jobs=1"),
        env={"HANG": "1", "TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))

    process.send_signal(number)
    _, stderr = process.communicate(timeout=60)
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    assert "Traceback" not in stderr
    if number != signal.SIGKILL:
        assert len(project.git("worktree", "list").splitlines()) == 1
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    outcome = shop.against_main()
    assert (outcome.exit_code, outcome.head_runs) == (0, ["c6", "c7", "c8", "c9"])
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert not list(tmp_path.glob("evalbot-base-*"))


def test_trials_of_a_product_that_was_edited_meanwhile_are_not_kept(shop, project):
    project.write("app/prompt.md", "Be kind.\n")
    shop.start(f'[ -z "$EDIT" ] || echo Be rude. > app/prompt.md; {FINE}', trials=1)

    edited = shop.trial(env={"EDIT": "1"})
    assert (edited.exit_code, "`app/prompt.md` changed while" in edited.stderr) == (2, True)
    project.git("checkout", "app/prompt.md")
    assert shop.trial().runs == 10


@pytest.mark.parametrize(("quote", "is_shown"), [("golden", False), ("all", True)])
def test_an_error_that_the_base_states_obeys_quote_in_ci(shop, quote, is_shown):
    shop.start("""echo '{"error": "No order for Ada Quill"}'""", cases=5, top={"quote": quote})
    shop.script(FINE)

    outcome = shop.against_main(env={"CI": "true"})
    assert outcome.json["trial"]["stopped_by"] == "base"
    assert ("Ada Quill" in outcome.output) == is_shown
