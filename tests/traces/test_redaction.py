"""`import` writes no secret and no personal data, and importing again changes nothing."""

import json

import pytest

from evalbot.core.digest import digest
from evalbot.files.editing import append_rows

ADDRESS = "ada@mail.test"
CARD = "4111 1111 1111 1111"
KEY = "sk-proj-Zx81mQpL0aTr55KdWq93hVbN"
CALL = {"name": "refund", "arguments": json.dumps({"to": ADDRESS, "note": json.dumps({"card": CARD})})}
ROW = {
    "headers": {"authorization": f"Bearer {KEY}", "reply_to": "bo@shop.test"},
    "messages": [
        {"role": "user", "content": f"I am {ADDRESS}. Order 7 of 2026-03-01 cost $12.50."},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": CALL}]},
    ],
}
PLAIN = {"input": f"I am {ADDRESS}", "output": f"Refunded to {CARD}"}


def leaked(text):
    return [value for value in (ADDRESS, CARD, KEY) if value in text]


def rule(**checks):
    return {"severity": "FATAL", "golden": "t.jsonl", "rule": checks}


@pytest.mark.parametrize("options", [[], ["--from", "rows"], ["--output", "t.jsonl"], ["--output", "t.csv"]])
def test_every_field_is_redacted_and_the_summary_counts_by_kind(project, options):
    project.traces("log.jsonl", [ROW])
    outcome = project.cli("import", "log.jsonl", *options)
    written = project.read(options[1]) if "--output" in options else outcome.stdout
    assert leaked(written + outcome.stderr) == []
    assert written.count("person2@example.com") == 2
    assert "Order 7 of 2026-03-01 cost $12.50." in written
    assert "Replaced 1 secret, 2 e-mail addresses, 1 card number with made-up values." in outcome.stderr
    assert "names in free text remain" in outcome.stderr


def test_the_options_add_to_the_config_whose_golden_file_may_not_exist_yet(project):
    project.config({"redact": {"keep": "card", "drop": "user.name"}, "judges": {"j": rule(must_match="x")}})
    project.traces(
        "log.jsonl", [PLAIN | {"id": "a", "user": {"name": "Ada", "plan": "pro"}, "ip": "10.0.0.1"}]
    )
    project.cli("import", "log.jsonl", "--keep", "email", "--drop", "ip", "--output", "t.jsonl")
    assert project.read_jsonl("t.jsonl") == [PLAIN | {"id": "a", "user": {"plan": "pro"}}]


def test_a_config_that_was_named_must_exist(project):
    project.traces("log.jsonl", [PLAIN])
    outcome = project.cli("import", "log.jsonl", "--config", "absent.yml")
    assert (outcome.exit_code, outcome.stdout) == (2, "")


def test_a_value_that_a_rule_spells_out_stays_and_a_changed_verdict_is_named(project):
    judges = {"spelled": rule(must_not_match=r"help@shop\.test"), "domain": rule(must_not_match="@mail")}
    project.config({"judges": judges})
    project.traces("log.jsonl", [{"id": "a", "output": f"Ask help@shop.test or {ADDRESS}"}])
    outcome = project.cli("import", "log.jsonl")
    assert "Ask help@shop.test or person1@example.com" in outcome.stdout
    assert "Redaction changes the verdict of `domain` on `a`." in outcome.stderr
    assert "`spelled`" not in outcome.stderr


@pytest.mark.parametrize("options", [[], ["--id", "phone"]])
def test_ids_and_groups_that_are_personal_data_stay_apart_as_hashes(project, options):
    project.config({"group": "customer", "judges": {"j": rule(must_match="x")}})
    phones = ["4155550134", "4155550178"]
    rows = [{"id": n, "phone": n, "customer": f"c{n}@mail.test", "output": "Hi"} for n in phones]
    project.traces("log.jsonl", rows)
    project.cli("import", "log.jsonl", "--output", "t.jsonl", *options)
    written = project.read_jsonl("t.jsonl")
    assert [row["id"] for row in written] == [f"hash-{digest(phone)}" for phone in phones]
    assert [row["customer"] for row in written] == [f"hash-{digest(row['customer'])}" for row in rows]


def test_a_content_id_hashes_the_redacted_trace(project):
    ids = set()
    for address in (ADDRESS, "bo@shop.test"):
        project.traces("log.jsonl", [{"input": f"I am {address}"}])
        ids.add(json.loads(project.cli("import", "log.jsonl").stdout)["id"])
    assert ids == {digest({"input": "I am person1@example.com"})}


@pytest.mark.parametrize("output", ["t.jsonl", "t.csv"])
@pytest.mark.parametrize("row", [ROW, PLAIN, {"question": ADDRESS}, ROW | {"id": ADDRESS}])
@pytest.mark.parametrize("first", ["redacted", "kept", "released"])
def test_importing_again_changes_nothing(project, output, row, first):
    project.traces("log.jsonl", [row])
    if first == "released":  # It wrote the row as it came, under a hash of that.
        cells = {name: value if isinstance(value, str) else json.dumps(value) for name, value in row.items()}
        project.write(output, append_rows(b"", output, [{"id": digest(cells)} | row | {"label": "fail"}]))
    else:
        project.cli("import", "log.jsonl", "--output", output, *(["--keep", "email"] * (first == "kept")))
    before = project.read(output)
    for options in ([], ["--update"]):
        outcome = project.cli("import", "log.jsonl", "--output", output, *options)
        assert "Skipped 1: already in the output" in outcome.stderr
        assert "Replaced" not in outcome.stderr
        assert project.read(output) == before


def test_an_update_is_redacted_too(project):
    project.traces("t.jsonl", [{"id": "a", "input": "Hi"}])
    project.traces("log.jsonl", [PLAIN | {"id": "a", "api_key": KEY}])
    outcome = project.cli("import", "log.jsonl", "--output", "t.jsonl", "--update")
    assert "Updated 1" in outcome.stderr
    assert leaked(project.read("t.jsonl")) == []


def test_a_dropped_field_goes_under_any_spelling_and_from_a_cells_json(project):
    cell = '"{""name"": ""Ada"", ""plan"": ""pro""}"'
    project.write("log.csv", f"id,output,Full Name,user,home.street\na,Hi,Ada Lovelace,{cell},Ada Lane\n")
    outcome = project.cli("import", "log.csv", "--drop", "full_name", "--drop", "user.name", "--drop", "home")
    assert json.loads(outcome.stdout) == {"id": "a", "output": "Hi", "user": '{"plan": "pro"}'}


@pytest.mark.parametrize("options", [["--join", "phone"], ["--map", "id=phone"]])
def test_an_id_that_is_made_from_personal_data_is_a_hash(project, options):
    project.traces("log.jsonl", [{"phone": "4155550134", "input": "Hi", "output": "Hello"}])
    printed = project.cli("import", "log.jsonl", *options).stdout
    assert json.loads(printed)["id"] == f"hash-{digest('4155550134')}"
    assert "4155550134" not in printed


@pytest.mark.parametrize("options", [["--id", "name"], ["--join", "name"], ["--map", "id=name"]])
def test_a_dropped_field_does_not_live_on_in_the_id(project, options):
    project.traces("log.jsonl", [{"name": "Ada Lovelace", "input": "Hi", "output": "Hello"}])
    arguments = ["import", "log.jsonl", "--drop", "name", "--output", "t.jsonl", *options]
    printed = project.cli(*arguments).output + project.cli(*arguments).output
    assert [row["id"] for row in project.read_jsonl("t.jsonl")] == [f"hash-{digest('Ada Lovelace')}"]
    assert "Ada" not in printed + project.read("t.jsonl")


def test_a_field_named_group_keeps_its_groups_apart_with_no_config(project):
    project.traces("log.jsonl", [{"group": f"{name}@mail.test", "output": name} for name in ("ada", "bo")])
    project.cli("import", "log.jsonl", "--output", "t.jsonl")
    assert len({row["group"] for row in project.read_jsonl("t.jsonl")}) == 2


def test_a_refusal_shows_no_personal_data(project):
    project.traces("log.jsonl", [{ADDRESS: {"said": "Is it free?"}}])
    outcome = project.cli("import", "log.jsonl", "--map", "output=reply")
    assert (outcome.exit_code, leaked(outcome.output)) == (2, [])
