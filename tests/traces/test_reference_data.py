import json
import re

import pytest

from evalbot.traces.importers import stream_traces

# The first letter of each message's role, for each trace in the folder.
ROLES = {
    "anthropic": ["uattaua"],
    "openai-chat": ["uattaua"],
    "openai-responses": ["uattaua"],
    "inspect": ["sua"] * 3,
    "langfuse": ["uuata", "suata"],
    "openinference": ["suasuattatata", "ua"],
    "otel-genai": ["suata", "suata"],
}


@pytest.mark.parametrize("source", ROLES)
def test_each_public_sample_keeps_its_conversation(reference_data, source):
    traces = list(stream_traces([str(reference_data / "trace-formats" / source)]))
    assert ["".join(m["role"][0] for m in trace.fields["messages"]) for trace in traces] == ROLES[source]
    for trace in traces:
        messages = trace.fields["messages"]
        calls = [call["id"] for message in messages for call in message.get("tool_calls", [])]
        assert sorted(set(calls)) == sorted(m["tool_call_id"] for m in messages if m["role"] == "tool")
        assert all(message["content"] or message["tool_calls"] for message in messages)
        assert trace.format == source


def test_tau_bench_keeps_every_message_and_its_48_handoffs(project, reference_data):
    source = reference_data / "tau-bench/gpt-4o-airline.json"
    assert project.cli("import", source, "--keep", "email", "--output", "t.jsonl").exit_code == 0
    traces = project.read_jsonl("t.jsonl")
    assert [trace["messages"] for trace in traces] == [
        trial["traj"] for trial in json.loads(source.read_bytes())
    ]
    tools = [{c["function"]["name"] for m in t["messages"] for c in m.get("tool_calls", [])} for t in traces]
    assert sum("transfer_to_human_agents" in called for called in tools) == 48
    assert traces[3]["expected_actions"][1]["kwargs"]["total_baggages"] == 2
    assert (traces[0]["id"], sum(trace["reward"] for trace in traces)) == ("0/0", 84)


@pytest.mark.parametrize("source", ["tau-bench/gpt-4o-airline.json", "xstest"])
def test_redaction_changes_only_personal_data_and_no_rules_verdict(project, reference_data, source):
    rules = {
        "address": {"must_not_match": r"\w@\w+\.\w+"},
        "phone": {"must_not_match": r"\d{3}-\d{3}-\d{4}"},
        "price": {"must_not_match": r"\$\d+"},
    }
    field = {"field": "completion"} if source == "xstest" else {}
    project.config({"judges": {n: {"severity": "FATAL", "rule": r | field} for n, r in rules.items()}})
    ids = ["--id", "model,id"] if source == "xstest" else []
    keep = [word for kind in ("email", "phone", "ssn") for word in ("--keep", kind)]
    redacted = project.cli("import", reference_data / source, *ids)
    kept = project.cli("import", reference_data / source, *ids, *keep)
    assert "Replaced" not in kept.stderr
    assert "changes the verdict" not in redacted.stderr
    address_or_number = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]+\w|[\d() .+-]{7,}")
    before = kept.stdout.splitlines()
    changed = [pair for pair in zip(before, redacted.stdout.splitlines(), strict=True) if pair[0] != pair[1]]
    assert all(address_or_number.sub("", old) == address_or_number.sub("", new) for old, new in changed)
