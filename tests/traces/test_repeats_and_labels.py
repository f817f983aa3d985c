"""No trace is dropped for its id, and no label is corrected or kept in silence."""

import pytest

from tests.files.samples import fields

ROWS = [{"id": "root", "input": "Is it free?", "answer": answer} for answer in ("Yes", "No", "Maybe")]


def import_rows(project, rows, *options, output="t.jsonl"):
    project.traces("log.jsonl", rows)
    return project.cli("import", "log.jsonl", "--output", output, *options).stderr


def test_different_traces_with_one_id_are_all_kept(project):
    said = import_rows(project, [*ROWS, ROWS[1]])
    written = project.read_jsonl("t.jsonl")
    assert [row["answer"] for row in written] == ["Yes", "No", "Maybe"]
    assert len({row["id"] for row in written}) == 3
    assert "Renamed 2" in said
    assert "Skipped 1: a repeat of an earlier trace" in said
    assert "Imported 0 of 3" in import_rows(project, ROWS[::-1])


def test_the_row_that_has_the_id_need_not_be_the_first(project):
    rows = [{"id": "root", "output": output} for output in ("Yes", "No")]
    import_rows(project, rows[1:])
    import_rows(project, rows, "--update")
    assert [row["output"] for row in project.read_jsonl("t.jsonl")] == ["No", "Yes"]


@pytest.mark.parametrize("output", ["t.jsonl", "t.csv"])
@pytest.mark.parametrize("id", [{"id": "a"}, {}])
def test_a_corrected_label_is_named_and_taken_on_request(project, output, id):
    old = id | {"output": "Hi", "label": "pass", "human_label": "ok", "scores": {"tone": "kind", "speed": 1}}
    new = old | {"label": "fail", "human_label": "bad", "scores": {"tone": "rude", "speed": 1.0}}
    import_rows(project, [old], output=output)
    before = project.read(output)
    said = import_rows(project, [new], output=output)
    assert "`label` is `pass` here, and `fail` in the source." in said
    assert "`scores.tone` is `kind` here, and `rude` in the source." in said
    assert "Kept 3 labels" in said
    assert project.read(output) == before
    assert "Took 3 labels" in import_rows(project, [new], "--update-labels", output=output)
    (row,) = fields((project / output).read_bytes(), output)
    assert (row["label"], row["human_label"], "rude" in str(row["scores"])) == ("fail", "bad", True)
    assert "label" not in import_rows(project, [new], output=output)


def test_the_configs_label_field_counts_and_a_blank_source_erases_nothing(project):
    judge = {"severity": "FATAL", "golden": "t.jsonl", "label": "outcome", "rule": {"must_match": "x"}}
    project.config({"judges": {"j": judge}})
    project.traces("t.jsonl", [{"id": id, "output": "Hi", "outcome": "pass"} for id in "abc"])
    source = {"a": "fail", "b": "", "c": "PASS"}
    rows = [{"id": id, "output": "Hi", "outcome": outcome} for id, outcome in source.items()]
    import_rows(project, rows, "--update-labels")
    assert [row["outcome"] for row in project.read_jsonl("t.jsonl")] == ["fail", "pass", "pass"]


def test_a_label_for_other_text_is_not_taken(project):
    project.traces("t.jsonl", [{"id": "a", "output": "Hi", "label": "pass"}])
    import_rows(project, [{"id": "a", "output": "Go away", "label": "fail"}], "--update-labels")
    assert project.read_jsonl("t.jsonl")[0]["label"] == "pass"
