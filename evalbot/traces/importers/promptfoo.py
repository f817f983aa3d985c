"""promptfoo's results: one JSON document, or JSON lines with a result each."""

import re
from collections.abc import Iterator
from typing import Any

from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.errors import error_in, error_message, failure_fields
from evalbot.traces.conversation.messages import grouped
from evalbot.traces.conversation.parts import call_of, calls_of
from evalbot.traces.conversation.payloads import Exchange, exchange
from evalbot.traces.fields import lookup
from evalbot.traces.importers import spans
from evalbot.traces.importers.evals import joined_key
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.importers.source_texts import texts_in
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_list, as_object, as_string, filled, first, objects

_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_PROVIDER_ERROR = 2


def traces(row: SourceTrace) -> Iterator[Found]:
    export = row.fields
    listed = export.get("results")
    results = objects(first(as_object(listed), "results", "outputs") or listed) or [export]
    if not any(map(_is_result, results)):
        return
    for position, result in enumerate(results):
        numbers = [result[key] for key in ("testIdx", "promptIdx") if key in result] or [position]
        key = as_string(result.get("id")) or joined_key(export.get("evalId", "test"), *numbers)
        yield _trace(SourceTrace(result, row.file, row.line), key, export)


def _is_result(fields: Fields) -> bool:
    if "success" not in fields or fields.keys().isdisjoint(("vars", "testCase", "prompt")):
        return False
    has_output = "vars" in fields and "output" in as_object(fields.get("response"))
    return has_output or not fields.keys().isdisjoint(("gradingResult", "namedScores", "testIdx"))


def _trace(row: SourceTrace, key: str, export: Fields) -> Found:
    result = row.fields
    response = as_object(result.get("response"))
    output = response.get("output")
    error = error_in(output)
    if output is None:
        error = error_message(response.get("error") or result.get("error"))
    if output is None and not error:
        return row.skipped("the provider gave no reply to this test", key)
    variables = as_object(result.get("vars") or lookup(result, "testCase.vars"))
    prompt = response.get("prompt") or lookup(result, "prompt.raw") or _prompt(result, export, variables)
    last = exchange(prompt, output)
    metadata = as_object(result.get("metadata")) | as_object(response.get("metadata"))
    turns = _before_reply(metadata, last)
    # An agent's provider lists its calls beside the reply, and a traced one has them in its spans.
    for record in (as_list(metadata.get("toolCalls")), _traced_calls(result, export)):
        known = [call for turn in turns + last.answered for call in turn.calls]
        new = [item for item in record if not any(map(call_of(item).may_be, known))]
        turns += grouped("assistant", calls_of(new))
    fields = {
        "verdict": _verdict(result),
        "reason": lookup(result, "gradingResult.reason"),
        "success": result.get("success"),
        "score": result.get("score"),
        "scores": result.get("namedScores"),
        "model": first(as_object(result.get("provider")), "label", "id"),
        "test": result.get("testIdx"),
        "description": lookup(result, "testCase.description"),
        "vars": variables,
        **failure_fields(error),
    }
    source = [] if error else texts_in(output, "reply", ("response", "output"))
    return row.trace("promptfoo", key, turns + last.answered, filled(fields), source)


def _verdict(result: Fields) -> str | None:
    passed = as_object(result.get("gradingResult")).get("pass", result.get("success"))
    if passed is None or result.get("failureReason") == _PROVIDER_ERROR:
        return None
    return "pass" if passed else "fail"


def _prompt(result: Fields, export: Fields, variables: Fields) -> Any:
    """The prompt, from an export that has only its template, or only its variables."""
    template = as_string(lookup(export, f"results.prompts.{result.get('promptIdx', 0)}.raw"))
    names = set(_VARIABLE.findall(template))
    if names and names <= variables.keys():
        return _VARIABLE.sub(lambda name: as_string(variables[name[1]]), template)
    if len(variables) == 1:
        return next(iter(variables.values()))
    return variables


def _before_reply(metadata: Fields, last: Exchange) -> list[Turn]:
    """The turns that lead up to `output`. A red team's test or a simulated user has many."""
    turns = as_turns(metadata.get("messages")) or []
    if not turns:
        for attack in objects(metadata.get("redteamHistory")):
            turns += exchange(attack.get("prompt"), attack.get("output")).turns
    if not turns:
        return list(last.asked)
    if last.answered and turns[-len(last.answered) :] == last.answered:
        return turns[: -len(last.answered)]
    return turns


def _traced_calls(result: Fields, export: Fields) -> list[Fields]:
    test = f"{result.get('testIdx')}-{result.get('promptIdx')}"
    for trace in objects(export.get("traces")):
        if trace.get("traceId") == result.get("traceId", "") or trace.get("testCaseId") == test:
            steps = sorted(spans.as_steps(spans.spans_in(trace)), key=lambda step: step.start)
            return [
                {"id": step.call_id or step.id, "name": step.tool_name, "arguments": step.arguments}
                | {"output": step.result and step.result.text}
                for step in steps
                if step.kind == "tool"
            ]
    return []
