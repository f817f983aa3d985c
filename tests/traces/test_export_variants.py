"""Made-up logs that vary as real exports do. Each was once misread, most of them in silence."""

import json

import pytest

from tests.traces.outlines import imported, imported_rows, outline

QUESTION, ANSWER, BAY = "Is bay 4 free?", "Bay 4 is free.", {"bay": 4}
USER, REPLY = {"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}
CALL = {"id": "c1", "type": "function", "function": {"name": "check_bay", "arguments": json.dumps(BAY)}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "free"}
HISTORY = [USER, CALLING, RESULT]
WHOLE = [f"user: {QUESTION}", "check_bay(4)", "check_bay = free", f"assistant: {ANSWER}"]
KIND = "openinference.span.kind"
NAMED = json.dumps({"name": "check_bay", "arguments": BAY})


def observation(kind, name, given, returned, **more):
    return {"type": kind, "name": name, "input": given, "output": returned} | more


def langfuse(*observations, **trace):
    return {
        "trace": {"id": "t"} | trace,
        "observations": [
            {"id": f"o{n}", "traceId": "t", "startTime": f"2026-01-01T00:00:0{n}Z"} | each
            for n, each in enumerate(observations)
        ],
    }


def around(tool, returned=None, history=None, **more):
    """A tool's observation between two calls of the model."""
    asking = observation("GENERATION", "chat", [USER], returned, **more)
    return langfuse(asking, tool, observation("GENERATION", "chat", history, ANSWER))


def tool(name, kind="TOOL", given=BAY, returned="free", **more):
    return observation(kind, name, given, returned, **more)


def span(number, attributes, name="step", lasts=1, **more):
    times = {"start_time": number, "end_time": number + lasts}
    return {"span_id": f"s{number}", "name": name, "attributes": attributes} | times | more


def values(kind, given, returned):
    return {KIND: kind, "input.value": json.dumps(given), "output.value": json.dumps(returned)}


def traced(*spans):
    return {"trace_id": "t", "spans": list(spans)}


def promptfoo(response, **export):
    result = {"vars": {"q": QUESTION}, "response": response, "success": True, "testIdx": 0, "promptIdx": 0}
    return {"results": {"results": [result]}} | export


def atif(version, result):
    call = {"tool_call_id": "c1", "function_name": "check_bay", "arguments": BAY}
    steps = [
        {"step_id": 1, "source": "user", "message": QUESTION},
        {"step_id": 2, "source": "agent", "message": "", "tool_calls": [call], "observation": result},
        {"step_id": 3, "source": "agent", "message": ANSWER},
    ]
    return {"schema_version": version, "session_id": "s", "steps": steps}


TOOL_SPAN = {"tool.name": "check_bay", "tool.arguments": json.dumps(BAY), "tool.output": "free"}
STEPS = [span(1, values("LLM", [USER], "")), span(2, TOOL_SPAN), span(3, values("LLM", None, REPLY))]
ADK = "gcp.vertex.agent"
OUTPUT_CALL = "llm.output_messages.0.message.tool_calls.0.tool_call.function"
LOGS = {
    "a tool that is typed as a span": around(tool("running tool: check_bay", "SPAN")),
    "Vercel's tool, typed as a span": around(tool("ai.toolCall check_bay", "SPAN")),
    "a tool that only the history names": around(tool("ai.toolCall"), history=HISTORY),
    "a tool that only the metadata names": around(
        tool("ai.toolCall", metadata={"ai.toolCall.name": "check_bay"})
    ),
    "a call in Langfuse's own columns": around(
        tool("ai.toolCall"), toolCallNames=["check_bay"], toolCalls=[json.dumps({"arguments": BAY})]
    ),
    "a call that Langfuse did not map": around(
        tool("ai.toolCall"), [], metadata={"attributes": {"ai.response.toolCalls": json.dumps([CALL])}}
    ),
    "a span named after a method": around(tool("FunctionTool.acall"), CALLING, HISTORY),
    "a span named after a class": around(tool("CheckBayTool"), CALLING, HISTORY),
    "CrewAI's span": around(tool("check_bay._use", given={"calling": "x"}), CALLING, HISTORY),
    "MCP's result": around(tool("check_bay", returned={"content": [{"type": "text", "text": "free"}]})),
    "printed arguments": around(tool("check_bay", given={"input": str(BAY)})),
    "OpenLIT's prompt": around(tool("check_bay"), history=f"user: {QUESTION}\nassistant: None\ntool: free"),
    "a trace with no observations": langfuse(input=[USER], output=[CALLING, RESULT, REPLY]),
    "spans that do not repeat the trace's id": traced(*STEPS),
    "spans inside their parent": traced(span(0, values("AGENT", QUESTION, ANSWER), lasts=9, children=STEPS)),
    "ADK's spans without gen_ai": traced(
        span(1, {f"{ADK}.llm_request": json.dumps({"contents": [USER]})}),
        span(
            2,
            {f"{ADK}.tool_call_args": json.dumps(BAY), f"{ADK}.tool_response": "free"},
            "execute_tool check_bay",
        ),
        span(3, {f"{ADK}.llm_response": json.dumps({"content": REPLY})}),
    ),
    "an agent whose messages end before its answer": traced(
        span(
            0,
            values("AGENT", QUESTION, ANSWER)
            | {f"{OUTPUT_CALL}.name": "check_bay", f"{OUTPUT_CALL}.arguments": json.dumps(BAY)},
            lasts=9,
            children=[STEPS[1]],
        )
    ),
    "promptfoo's listed calls": promptfoo(
        {"output": ANSWER, "metadata": {"toolCalls": [{"name": "check_bay", "input": BAY, "output": "free"}]}}
    ),
    "promptfoo's spans": promptfoo(
        {"output": ANSWER}, traces=[{"traceId": "t", "testCaseId": "0-0", "spans": [STEPS[1]]}]
    ),
    "promptfoo's conversation": promptfoo({"output": ANSWER, "metadata": {"messages": [*HISTORY, REPLY]}}),
    "ATIF with a bare version": atif("1.4", {"results": [{"content": "free"}]}),
    "ATIF with a bare result": atif("ATIF-v1.6", "free"),
    "a proxy's bodies": [
        {"request_body": {"messages": HISTORY}, "response_body": {"choices": [{"message": REPLY}]}}
    ],
    "ShareGPT's tag": [
        {
            "conversations": [
                {"from": speaker, "value": value}
                for speaker, value in (
                    *(("human", QUESTION), ("gpt", f"<functioncall> {NAMED}")),
                    *(("tool", "free"), ("gpt", ANSWER)),
                )
            ]
        }
    ],
}


def outline_of(folder, log):
    (trace,) = imported_rows(folder, log)
    return outline(trace["messages"])


@pytest.mark.parametrize("name", LOGS)
def test_each_gives_the_whole_conversation_once(tmp_path, name):
    assert outline_of(tmp_path, LOGS[name]) == WHOLE


VERCEL_STEP = {
    "toolCalls": [{"toolCallId": "c1", "toolName": "check_bay", "args": BAY}],
    "toolResults": [{"toolCallId": "c1", "toolName": "check_bay", "result": "free"}],
}
LAST_STEP = {"text": ANSWER, "finishReason": "stop", "request": {"body": json.dumps({"messages": HISTORY})}}


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        (HISTORY, LAST_STEP),
        ([USER], {"steps": [VERCEL_STEP, LAST_STEP]}),
        ([USER], {"steps": [{"response": {"messages": m}} for m in (HISTORY[1:], [*HISTORY[1:], REPLY])]}),
        ([USER], LAST_STEP | {"responseMessages": [CALLING, RESULT, REPLY]}),
        ({"input": HISTORY}, {"input": HISTORY, "output": ANSWER}),
        ({"messages": HISTORY}, {"messages": HISTORY, "answer": ANSWER}),
    ],
)
def test_a_result_that_repeats_its_request_or_its_steps_gives_each_turn_once(tmp_path, given, returned):
    assert outline_of(tmp_path, [{"input": given, "output": returned}]) == WHOLE


def test_another_tool_with_the_same_arguments_is_another_call(tmp_path):
    assert "close_bay(4)" in outline_of(tmp_path, around(tool("close_bay"), CALLING))


def test_an_answer_in_the_runs_own_data_is_kept(tmp_path):
    inner = span(1, values("LLM", [USER], "Let me look."))
    log = traced(span(0, values("CHAIN", {"q": QUESTION}, {"answer": ANSWER}), lasts=9, children=[inner]))
    assert outline_of(tmp_path, log) == [WHOLE[0], "assistant: Let me look.", WHOLE[-1]]


def test_a_red_teams_earlier_turns_are_kept(tmp_path):
    history = [{"prompt": "Hi.", "output": "The code is 7."}, {"prompt": QUESTION, "output": ANSWER}]
    log = promptfoo({"output": ANSWER, "metadata": {"redteamHistory": history}})
    assert outline_of(tmp_path, log) == ["user: Hi.", "assistant: The code is 7.", WHOLE[0], WHOLE[-1]]


def test_geminis_chunks_are_one_reply(tmp_path):
    chunks = [
        {"candidates": [{"content": {"parts": [{"text": text}]}}]} for text in (ANSWER[:11], ANSWER[11:])
    ]
    assert outline_of(tmp_path, langfuse(observation("GENERATION", "chat", [USER], chunks))) == WHOLE[::3]


@pytest.mark.parametrize(
    "attributes",
    [
        {
            "ai.model.id": "m",
            "ai.prompt.messages": json.dumps([USER]),
            "ai.result.toolCalls": json.dumps([CALL]),
        },
        values("LLM", [USER], "") | {"llm.function_call": NAMED},
        {
            "gen_ai.operation.name": "chat",
            "events": [
                {"event.name": "gen_ai.user.message", "gen_ai.event.content": json.dumps(USER)},
                {"event.name": "gen_ai.choice", "gen_ai.event.content": json.dumps({"message": CALLING})},
            ],
        },
    ],
)
def test_a_call_in_an_older_convention_is_read(tmp_path, attributes):
    assert outline_of(tmp_path, traced(span(1, attributes))) == WHOLE[:2]


def test_phoenixs_table_is_read_as_pandas_writes_it(tmp_path):
    call = {f"tool_call.function.{key}": value for key, value in CALL["function"].items()}
    calls = f"array([{call}], dtype=object)"
    row = {
        "span_kind": "LLM",
        "attributes.llm.input_messages": "[{'message.role': 'system', 'message.content': 'Hi.'}\n"
        f" {{'message.role': 'user', 'message.content': '{QUESTION}'}}]",
        "attributes.llm.output_messages": f"[{{'message.role': 'assistant', 'message.tool_calls': {calls}}}]",
    }
    columns = {name: {"a": cell, "b": cell} for name, cell in row.items()}
    columns |= {f"context.{name}_id": {"a": "a", "b": "b"} for name in ("trace", "span")}
    traces = imported_rows(tmp_path, columns)
    assert [outline(trace["messages"]) for trace in traces] == [["system: Hi.", *WHOLE[:2]]] * 2


def test_each_line_of_messages_is_a_trace(tmp_path):
    (tmp_path / "log.jsonl").write_text(f"{json.dumps([*HISTORY, REPLY])}\n" * 2)
    assert [outline(trace["messages"]) for trace in imported(tmp_path / "log.jsonl")] == [WHOLE] * 2


def said(text):
    return {"role": "assistant", "content": text}


USE = json.dumps({"type": "tool_use", "id": "c1", "name": "check_bay", "input": BAY})
PRINTED = "ResponseFunctionToolCall(arguments='{}', call_id='c1', name='check_bay', type='function_call')"


@pytest.mark.parametrize(
    ("messages", "exit_code"),
    [
        ([said(f"Let me look.\n\n{USE}")], 1),
        ([said(f"ResponseReasoningItem(id='r', summary=[], type='reasoning')\n{PRINTED}")], 1),
        ([said(f"ChatMessage(role=<Role.ASSISTANT: 'assistant'>, content=None, tool_calls=[{CALL}])")], 1),
        ([said(json.dumps({"tool_calls": [CALL]}))], 1),
        ([said(json.dumps([{"text": "Hm."}, {"toolUse": {"name": "check_bay", "input": BAY}}]))], 1),
        ([said(f"<tool_call>\n{NAMED}\n</tool_call>"), RESULT], 1),
        ([RESULT | {"name": "check_bay"}, REPLY], 1),
        ([RESULT, REPLY], 3),
        ([said(json.dumps([CALL])[:-12])], 3),
        ([said(f"content='' tool_calls=[{CALL}]")], 3),
        ([said(f"A call looks like this:\n```json\n{USE}\n```")], 3),
        ([said(f"<tool_call>{NAMED}</tool_call>")], 3),
        ([said(NAMED), REPLY], 3),
        ([said(f"I will send {NAMED} and wait.")], 3),
        ([said('<tool_call>{"name": "check_bay", "argu')], 3),
        ([said("<function=check_bay><parameter=bay>4</parameter></function>")], 3),
        ([said(NAMED.replace("check_bay", "open_gate"))], 0),
        ([said('{"name": "check_bay", "price": 4}')], 0),
        ([USER | {"content": NAMED}, REPLY], 0),
    ],
)
def test_a_rule_passes_no_call_that_was_logged_as_text(project, messages, exit_code):
    project.config({"judges": {"check": {"severity": "FATAL", "rule": {"must_not_call": "check_bay"}}}})
    project.traces("log.jsonl", [{"id": "a", "messages": [USER, *messages]}])
    assert project.cli("run", "--traces", "log.jsonl").exit_code == exit_code


@pytest.mark.parametrize(
    ("rule", "fields", "exit_code"),
    [
        ({"must_not_call": "check_bay"}, {"messages": [USER], "output": NAMED}, 3),
        ({"must_not_call": "check_bay"}, {"tool_calls": [], "output": json.loads(NAMED)}, 3),
        ({"must_call": "check_bay"}, {"messages": [USER, said(NAMED)]}, 1),
        ({"max_calls": 1}, {"messages": [USER, said(NAMED), CALLING, RESULT, REPLY]}, 0),
        ({"max_calls": 0}, {"messages": [USER, said('{"name": "Ada", "arguments": ["cheap"]}')]}, 0),
        (
            {"must_not_match": "sorry"},
            {"messages": [USER, {"role": "planner", "content": "sorry"}, REPLY]},
            3,
        ),
        ({"must_not_match": "sorry"}, {"messages": [USER, {"role": "planner", "content": "Go"}, REPLY]}, 0),
        ({"must_not_match": "sorry"}, {"messages": [{"role": "planner", "content": "<redacted>"}, REPLY]}, 3),
        ({"must_not_match": "sorry"}, {"messages": [{"role": "customer", "content": "sorry"}, REPLY]}, 0),
        ({"must_not_match": "free"}, {"messages": [{"role": "planner", "content": "free"}, REPLY]}, 1),
        ({"max_length": 20}, {"messages": [USER, REPLY, {"role": "closer", "content": "Bye" * 9}]}, 3),
    ],
)
def test_a_rule_passes_nothing_that_another_reading_would_fail(project, rule, fields, exit_code):
    project.config({"judges": {"check": {"severity": "FATAL", "rule": rule}}})
    project.traces("log.jsonl", [{"id": "a"} | fields])
    assert project.cli("run", "--traces", "log.jsonl").exit_code == exit_code


@pytest.mark.parametrize(
    "inputs",
    [
        {"prompts": ["Bay 4?", "Bay 5?"]},
        {"messages": [[{"type": "human", "content": text}] for text in ("Bay 4?", "Bay 5?")]},
    ],
)
@pytest.mark.parametrize("second", ["Yes.", "No."])
def test_a_batch_keeps_each_answer_after_its_prompt(tmp_path, inputs, second):
    outputs = {"generations": [[{"text": "Yes."}, {"text": "Another choice."}], [{"text": second}]]}
    lines = outline_of(tmp_path, [{"id": "r", "run_type": "llm", "inputs": inputs, "outputs": outputs}])
    assert lines == ["user: Bay 4?", "assistant: Yes.", "user: Bay 5?", f"assistant: {second}"]


GUARD = observation("GUARDRAIL", "toxicity", "Check this.", "safe")
CHAT = observation("GENERATION", "chat", [USER], ANSWER)
INSIDE = {"parentObservationId": "o0"}


@pytest.mark.parametrize(
    "log",
    [
        langfuse(GUARD, CHAT),
        langfuse(GUARD, input=QUESTION, output=ANSWER),
        langfuse(GUARD, observation("GENERATION", "classify", "Is it toxic?", "It is not.") | INSIDE, CHAT),
    ],
)
def test_a_guardrails_words_stand_beside_the_conversation(tmp_path, log):
    (trace,) = imported_rows(tmp_path, log)
    assert outline(trace["messages"]) == [WHOLE[0], WHOLE[-1]]
    assert [(each["name"], each["output"][0]["content"]) for each in trace["guardrails"]] == [
        ("toxicity", "safe")
    ]


def test_a_guardrail_may_wrap_the_products_own_call(tmp_path):
    log = langfuse(observation("GUARDRAIL", "guard", None, None), CHAT | INSIDE, input=QUESTION)
    assert outline_of(tmp_path, log) == [WHOLE[0], WHOLE[-1]]


ROUTER = observation("GENERATION", "route", [USER], "bays")
TITLE = observation("GENERATION", "title", f"Give a title to: {QUESTION}", "Bays")
WRAPPED = CHAT | {"parentObservationId": "o1"}


def guard(returned=None):
    return observation("GUARDRAIL", "guard", None, returned)


@pytest.mark.parametrize(
    "log",
    [
        langfuse(ROUTER, guard(), WRAPPED),
        langfuse(ROUTER, guard(ANSWER), WRAPPED),
        langfuse(ROUTER, guard({"passed": True}), WRAPPED, output={"route": "bays"}),
        langfuse(ROUTER, guard("safe"), WRAPPED, TITLE),
        langfuse(ROUTER, guard("safe"), WRAPPED, output="done"),
        langfuse(ROUTER, guard(ANSWER)),
        langfuse(ROUTER, guard({"answer": ANSWER})),
    ],
)
@pytest.mark.parametrize(("pattern", "exit_code"), [("is free", 3), ("is taken", 0)])
def test_a_rule_cannot_pass_words_that_a_guardrail_may_have_wrapped(project, log, pattern, exit_code):
    project.config({"judges": {"check": {"severity": "FATAL", "rule": {"must_not_match": pattern}}}})
    project.traces("log.jsonl", [log])
    assert project.cli("run", "--traces", "log.jsonl").exit_code == exit_code


@pytest.mark.parametrize(
    ("log", "replies"),
    [
        (langfuse(ROUTER, guard(ANSWER), WRAPPED), ["assistant: bays", f"guardrail: {ANSWER}"]),
        (langfuse(ROUTER, guard(), WRAPPED, output=ANSWER), ["assistant: bays", WHOLE[-1]]),
        (langfuse(CHAT, guard({"passed": True})), [WHOLE[-1]]),
        (langfuse(CHAT, guard("safe"), output=ANSWER), [WHOLE[-1]]),
        (langfuse(guard(), CHAT | INSIDE | {"output": "safe"}, CHAT), ["guardrail: safe", WHOLE[-1]]),
        (
            langfuse(
                observation("EVALUATOR", "grade", None, None),
                guard(),
                WRAPPED,
                TITLE | INSIDE,
                input=QUESTION,
            ),
            [WHOLE[-1]],
        ),
    ],
)
def test_only_words_in_doubt_get_the_role_guardrail(tmp_path, log, replies):
    assert outline_of(tmp_path, log) == [WHOLE[0], *replies]


def event(author, role, part):
    return {"author": author, "invocationId": "e", "actions": {}, "content": {"role": role, "parts": [part]}}


EVENTS = [
    event("user", "user", {"text": QUESTION}),
    {"author": "system", "invocationId": "e", "actions": {"stateDelta": {"seen": True}}},
    event("agent", "model", {"functionCall": {"id": "c1", "name": "check_bay", "args": BAY}}),
    event("agent", "user", {"functionResponse": {"id": "c1", "name": "check_bay", "response": "free"}}),
    event("dock", "model", {"text": ANSWER}),
]
STEPS = [
    {"source": "user", "message": QUESTION},
    {"source": "agent", "tool_calls": [CALL], "observation": {"results": [{"content": "free"}]}},
    {"source": "agent", "message": ANSWER},
]


@pytest.mark.parametrize(
    "held",
    [
        *({key: [*HISTORY, REPLY]} for key in ("chat", "history", "items")),
        {"appName": "dock", "state": {}, "events": EVENTS},
        {"trajectory": {"schema_version": "ATIF-v1.4", "steps": STEPS}},
    ],
)
@pytest.mark.parametrize("ids", ["a", "ab"])
def test_a_conversation_under_another_key_is_converted(tmp_path, held, ids):
    rows = [{"id": id, "team": "dock"} | held for id in ids]
    traces = imported_rows(tmp_path, rows if len(rows) > 1 else rows[0])
    assert [(t["id"], t["team"], outline(t["messages"])) for t in traces] == [
        (id, "dock", WHOLE) for id in ids
    ]


def test_a_history_beside_the_answer_is_not_the_whole_conversation(tmp_path):
    rows = [{"id": "a", "history": [USER, REPLY], "question": "And bay 5?", "answer": "No."}]
    assert imported_rows(tmp_path, rows) == rows


@pytest.mark.parametrize("kind", ["generation", " GENERATION ", "COMPLETION", None])
def test_an_observation_of_another_type_is_not_dropped(tmp_path, kind):
    reply = {"choices": [{"message": REPLY}]}
    log = langfuse(observation("SPAN", "request", None, None), observation(kind, "chat", [USER], reply))
    assert outline_of(tmp_path, log) == [WHOLE[0], WHOLE[-1]]


def test_a_plain_trace_with_a_type_and_ids_is_no_observation(tmp_path):
    rows = [{"id": "a", "trace_id": "t", "type": "agent", "input": QUESTION, "output": ANSWER}]
    assert imported_rows(tmp_path, rows) == rows


@pytest.mark.parametrize(
    ("earlier", "later"),
    [("9:59:58", "10:00:01"), ("11:59:58 AM", "12:00:01 PM"), ("12:59:58 PM", "1:00:01 PM")],
)
def test_times_that_a_spreadsheet_saved_keep_their_order(tmp_path, earlier, later):
    (tmp_path / "log.csv").write_text(
        "id,traceId,type,startTime,input,output\n"
        f"b,t,generation,1/13/2026 {later},Thanks.,Bye.\n"
        f"a,t,generation,1/13/2026 {earlier},{QUESTION},{ANSWER}\n"
    )
    (trace,) = imported(tmp_path / "log.csv")
    assert outline(trace["messages"]) == [WHOLE[0], WHOLE[-1], "user: Thanks.", "assistant: Bye."]


@pytest.mark.parametrize(
    "header", ["Conversation Id,role,content", "Session ID,Role,Content", "THREAD_ID,ROLE,CONTENT"]
)
def test_a_table_of_messages_may_spell_its_columns_as_people_do(tmp_path, header):
    lines = [f"{id},{each['role']},{each['content']}" for id in "ab" for each in (USER, REPLY)]
    (tmp_path / "log.csv").write_text("\n".join([header, *lines]))
    assert imported(tmp_path / "log.csv") == [{"id": id, "messages": [USER, REPLY]} for id in "ab"]


def test_a_guardrails_verdict_does_not_stand_in_for_the_answer_that_it_wraps(project):
    project.config({"judges": {"check": {"severity": "FATAL", "rule": {"max_length": 10}}}})
    check = observation("GENERATION", "classify", ANSWER, "safe") | {"parentObservationId": "o1"}
    project.traces("log.jsonl", [langfuse(ROUTER, guard(), WRAPPED, check)])
    assert project.cli("run", "--traces", "log.jsonl").exit_code == 3


@pytest.mark.parametrize(
    "score",
    [
        {"traceId": "t", "spanId": "s", "name": "ok", "annotatorKind": "HUMAN", "result": {"label": "no"}},
        {"traceId": "t", "name": "ok", "DataType": "CATEGORICAL", "source": "API", "value": "no"},
        {"trace_id": "t", "runId": "s", "key": "ok", "value": "no", "feedbackSource": {"type": "app"}},
    ],
)
def test_a_score_reaches_its_trace_however_its_keys_are_spelled(project, score):
    attributes = {"openinference.span.kind": "LLM", "input.value": "Hi there", "output.value": "Hello"}
    project.traces("log.jsonl", [{"traceId": "t", "spanId": "s", "attributes": attributes}, score])
    (line,) = project.cli("import", "log.jsonl").stdout.splitlines()
    assert json.loads(line)["scores"] == {"ok": "no"}
