import json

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
