import json

import pytest

from tests.monitor.projects import FIELD, LLM, RULE, first_judge, golden, monitor, set_up, trace, traffic


def to_label(project, *args):
    monitor(project, "--to-label", "label.jsonl", *args)
    return project.read_jsonl("label.jsonl")


def test_each_trace_says_how_it_was_drawn_and_has_no_label(project):
    set_up(project)
    project.traces("live.jsonl", [row | {"label": "pass", "split": "test"} for row in traffic()])
    rows = to_label(project, "--label-each", 5)
    assert all(list(row) == ["id", "output", "verdict", "drawn"] for row in rows)
    kinds = [(row["drawn"]["by"], row["drawn"].get("flagged")) for row in rows]
    assert [kinds.count(kind) for kind in (("uniform", None), ("verdict", True), ("verdict", False))] == [
        5
    ] * 3
    picked = [row for row in rows if row["drawn"]["by"] == "verdict"]
    assert all(row["drawn"]["flagged"] == (row["verdict"] == "fail") for row in picked)
    assert {row["drawn"]["judge"] for row in picked} == {"tone"}
    assert sum(row["drawn"]["weight"] for row in picked) == pytest.approx(95)


def test_a_trace_that_two_judges_draw_is_there_once(project):
    set_up(project, others={"rule": RULE})
    ids = [row["id"] for row in to_label(project)]
    assert len(ids) == len(set(ids)) == 30


def test_labels_survive_and_a_rerun_adds_nothing(project):
    set_up(project)
    project.traces("label.jsonl", [row | {"label": "fail", "note": "Rude."} for row in to_label(project)])
    labelled = project.read("label.jsonl")
    to_label(project)
    assert project.read("label.jsonl") == labelled
    ids = [row["id"] for row in to_label(project, "--seed", 1)]
    assert project.read("label.jsonl").startswith(labelled)
    assert 30 < len(ids) == len(set(ids))


def test_missing_and_reused_ids_become_distinct(project):
    set_up(project, RULE)
    project.traces("live.jsonl", [{"id": 1, "output": "a"}, {"id": 1, "output": "b"}, {"output": "c"}])
    assert len({row["id"] for row in to_label(project)}) == 3


def test_once_labelled_only_the_uniform_draw_joins_the_correction(project):
    set_up(project)
    project.traces("label.jsonl", [row | {"label": row["verdict"]} for row in to_label(project)])
    set_up(project, FIELD, golden=["golden.jsonl", "label.jsonl"])
    judge = first_judge(project)
    assert (sum(judge["matrix"].values()), judge["left_out"]) == (50, 20)


def test_the_mark_never_reaches_a_judge(project):
    set_up(project, LLM, show=["output", "drawn.flagged"])
    assert "never sees `drawn`" in monitor(project).stderr
    set_up(project, {"severity": "RISKY", "golden": "golden.jsonl", "python": "checks:peek"})
    project.write("checks.py", "def peek(trace):\n    return 'fail' if 'drawn' in trace else 'pass'\n")
    project.traces("live.jsonl", [trace("a", "fail", drawn={"by": "verdict"})])
    assert first_judge(project)["flagged"] == 0


@pytest.mark.parametrize(
    ("name", "content"), [("label.csv", ""), ("label.jsonl", '{"id": "a", "label": "fa')]
)
def test_a_file_that_cannot_take_them_is_refused_before_any_call(project, model, name, content):
    set_up(project, LLM)
    project.write(name, content)
    assert (monitor(project, "--to-label", name).exit_code, model.requests) == (2, [])
    assert project.read(name) == content


@pytest.mark.parametrize("id", ["id", "conversation", ["model", "id"], "meta.key"])
def test_the_file_can_join_the_golden_set_whatever_the_judge_calls_an_id(project, id):
    def identified(rows):
        ids = ({"id": n, "conversation": n, "model": "m", "meta": {"key": n}} for n in range(len(rows)))
        return [row | own for row, own in zip(rows, ids, strict=True)]

    known = identified(golden())
    set_up(project, labelled=known, id=id)
    for day in ("monday", "tuesday"):
        project.traces(
            "live.jsonl", [*identified(traffic(2, 5, day)), {"output": day, "verdict": "pass"}, known[0]]
        )
        rows = to_label(project)
    assert to_label(project) == rows
    project.traces("label.jsonl", [row | {"label": row["verdict"]} for row in rows])
    project.config({"judges": {"tone": FIELD | {"golden": ["golden.jsonl", "label.jsonl"], "id": id}}})
    assert sum(project.cli("check", "--format", "json").json["judges"][0]["matrix"].values()) == 40 + 12


@pytest.mark.parametrize("second", ["label.jsonl", "next.jsonl"])
def test_a_uniform_draw_that_a_verdict_picked_before_joins_the_correction_with_its_fellows(project, second):
    def label(name):
        project.traces(name, [row | {"label": row["verdict"]} for row in project.read_jsonl(name)])

    def uniform(name):
        return {row["id"] for row in project.read_jsonl(name) if row["drawn"]["by"] == "uniform"}

    def corrected_by(*files):
        set_up(project, FIELD, golden=["golden.jsonl", *files])
        return sum(first_judge(project)["matrix"].values()) - 40

    set_up(project)
    monitor(project, "--to-label", "alone.jsonl", "--seed", 1)
    picked = {row["id"] for row in to_label(project)} - uniform("label.jsonl")
    wanted = uniform("label.jsonl") | uniform("alone.jsonl")
    assert wanted & picked
    label("label.jsonl")
    assert corrected_by("label.jsonl") == 10
    monitor(project, "--to-label", second, "--seed", 1)
    assert corrected_by("label.jsonl", second) == 10
    label(second)
    assert corrected_by("label.jsonl", second) == len(wanted)


def test_secrets_and_personal_data_are_replaced_and_a_rerun_adds_nothing(project):
    set_up(project, RULE)
    project.write("evalbot.yml", project.read("evalbot.yml") + "redact: {drop: [user.name]}\n")
    private = ["jo.bloggs@gmail.com", "4539 1488 0343 6467", "Bloggs", "9fK2mQ7xLp4Rt8Vw1Zc5"]
    row = {
        "id": private[0],
        "output": f"Write to {private[0]}.",
        "arguments": json.dumps({"card": private[1]}),
        "user": {"name": private[2]},
        "headers": {"Authorization": f"Bearer {private[3]}"},
    }
    project.traces("live.jsonl", [row])
    outcome = monitor(project, "--to-label", "label.jsonl")
    written = project.read("label.jsonl")
    assert "Write to" in written
    assert [value for value in private if value in written + outcome.output] == []
    assert "Replaced" in outcome.stderr
    assert len(to_label(project)) == 1
