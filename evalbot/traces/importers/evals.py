"""The results of evaluation tools, in which one row holds whole traces: tau-bench, Inspect and promptfoo."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

from evalbot.files.blocks import byte_blocks
from evalbot.files.json_values import parse
from evalbot.files.text import decode
from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.errors import error_in, error_message, failure_fields
from evalbot.traces.conversation.messages import grouped
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.conversation.parts import call_of, calls_of
from evalbot.traces.conversation.payloads import exchange, logged_turns
from evalbot.traces.fields import lookup, without
from evalbot.traces.importers import spans
from evalbot.traces.importers.source import Found, Skipped, SourceTrace
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_list, as_object, as_string, filled, first, objects, scalars

KEYS = {"traj", "eval", "results", "success"}
_INSPECT_LOG = "an Inspect log"
_ATTACHMENT = "attachment://"
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_PROVIDER_ERROR = 2


def tau_bench(row: SourceTrace) -> Iterator[Found]:
    trial = row.fields
    if "task_id" not in trial or not isinstance(trial.get("traj"), list):
        return
    key = _key(*(trial[part] for part in ("task_id", "trial") if part in trial))
    # `info` is most of the file. Of it, only the task's solution is of use to a judge.
    task = as_object(lookup(trial, "info.task"))
    fields = {"id": key} | without(trial, ("traj", "info"))
    fields |= {f"expected_{name}": task[name] for name in ("actions", "outputs") if name in task}
    fields |= failure_fields(error_message(lookup(trial, "info.error")))
    messages = chat_messages(logged_turns(trial["traj"], "user"))
    if messages or "error" in fields:
        yield SourceTrace(fields | {"messages": messages}, row.file, row.line, "tau-bench")
    else:
        yield row.skipped("the trial has no conversation", key)


def inspect_log(row: SourceTrace) -> Iterator[Found]:
    if "task" in as_object(row.fields.get("eval")) and ("samples" in row.fields or "plan" in row.fields):
        yield from _samples(row, objects(row.fields.get("samples")))


def inspect_archive(stream: BinaryIO, name: str) -> Iterator[Found]:
    """An .eval file, which holds a file for each sample."""
    from evalbot.files.archive import open_archive, unless_damaged

    archive = open_archive(b"".join(byte_blocks(stream, name)), name, _INSPECT_LOG)

    def load(entry: str) -> Fields:
        with unless_damaged(name, _INSPECT_LOG):
            data = archive.read(entry)
        return as_object(parse(decode(data, name), f"{name}/{entry}", 1))

    # A retried sample is stored again under its name, and the last one counts.
    entries = dict.fromkeys(archive.namelist())
    # A run that was interrupted has only its journal.
    header = load("header.json" if "header.json" in entries else "_journal/start.json")
    samples = (load(entry) for entry in entries if entry.startswith("samples/") and entry.endswith(".json"))
    return _samples(SourceTrace(header, name, 1), samples)


def _samples(log: SourceTrace, samples: Iterable[Fields]) -> Iterator[Found]:
    run, sample = as_object(log.fields.get("eval")), None
    for sample in samples:
        parts = (first(run, "eval_id", "run_id", "task"), sample.get("id"), sample.get("epoch", 1))
        key = as_string(sample.get("uuid")) or _key(*parts)
        turns = logged_turns(_resolved(sample.get("messages"), as_object(sample.get("attachments"))), "user")
        scores = as_object(sample.get("scores"))
        fields = {
            "model": run.get("model"),
            "task": run.get("task"),
            "sample": sample.get("id"),
            "epoch": sample.get("epoch"),
            "target": sample.get("target"),
            **failure_fields(error_message(sample.get("error"))),
            "scores": {name: as_object(score).get("value") for name, score in scores.items()},
            "metadata": scalars(as_object(sample.get("metadata"))),
        }
        turns = turns or logged_turns(sample.get("input"), "user")
        yield log.trace("inspect", key, turns, filled(fields))
    if sample is None:
        yield Skipped(log.file, None, "the Inspect log holds no samples")


def _key(*parts: Any) -> str:
    return "/".join(map(as_string, parts))


def _resolved(value: Any, attachments: Fields) -> Any:
    """Inspect stores long text once, and refers to it by its hash."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return value


def promptfoo(row: SourceTrace) -> Iterator[Found]:
    """One JSON document, or JSON lines with a result each."""
    export, listed = row.fields, row.fields.get("results")
    results = objects(first(as_object(listed), "results", "outputs") or listed) or [export]
    for position, result in enumerate(results if any(map(_is_result, results)) else ()):
        numbers = [result[key] for key in ("testIdx", "promptIdx") if key in result] or [position]
        key = as_string(result.get("id")) or _key(export.get("evalId", "test"), *numbers)
        response, grading = as_object(result.get("response")), as_object(result.get("gradingResult"))
        error = error_in(response.get("output"))
        if response.get("output") is None:
            error = error_message(response.get("error") or result.get("error"))
        if response.get("output") is None and not error:
            yield row.skipped("the provider gave no reply to this test", key)
            continue
        variables = as_object(result.get("vars") or lookup(result, "testCase.vars"))
        prompt = response.get("prompt") or lookup(result, "prompt.raw") or _prompt(result, export, variables)
        asked, answered = exchange(prompt, response.get("output"))
        metadata = as_object(result.get("metadata")) | as_object(response.get("metadata"))
        turns = _before_reply(metadata, asked, answered)
        # An agent's provider lists its calls beside the reply, and a traced one has them in its spans.
        for record in (as_list(metadata.get("toolCalls")), _traced_calls(result, export)):
            known = [call for turn in turns + answered for call in turn.calls]
            new = [item for item in record if not any(map(call_of(item).may_be, known))]
            turns += grouped("assistant", calls_of(new))
        passed = grading.get("pass", result.get("success"))
        is_graded = passed is not None and result.get("failureReason") != _PROVIDER_ERROR
        fields = {
            "verdict": ("pass" if passed else "fail") if is_graded else None,
            "reason": grading.get("reason"),
            "success": result.get("success"),
            "score": result.get("score"),
            "scores": result.get("namedScores"),
            "model": first(as_object(result.get("provider")), "label", "id"),
            "test": result.get("testIdx"),
            "description": lookup(result, "testCase.description"),
            "vars": variables,
            **failure_fields(error),
        }
        yield row.trace("promptfoo", key, turns + answered, filled(fields))


def _is_result(fields: Fields) -> bool:
    is_graded = "success" in fields and (
        not fields.keys().isdisjoint(("gradingResult", "namedScores", "testIdx"))
        or ("vars" in fields and "output" in as_object(fields.get("response")))
    )
    return is_graded and not fields.keys().isdisjoint(("vars", "testCase", "prompt"))


def _prompt(result: Fields, export: Fields, variables: Fields) -> Any:
    """An export without the prompt as it was sent has the template, and at least the variables."""
    template = as_string(lookup(export, f"results.prompts.{result.get('promptIdx', 0)}.raw"))
    names = set(_VARIABLE.findall(template))
    if names and names <= variables.keys():
        return _VARIABLE.sub(lambda name: as_string(variables[name[1]]), template)
    return next(iter(variables.values())) if len(variables) == 1 else variables


def _before_reply(metadata: Fields, asked: list[Turn], answered: list[Turn]) -> list[Turn]:
    """A red team's test or a simulated user has many turns, of which `output` is only one."""
    attacks = (exchange(a.get("prompt"), a.get("output")) for a in objects(metadata.get("redteamHistory")))
    turns = as_turns(metadata.get("messages")) or [turn for sides in attacks for turn in chain(*sides)]
    if not turns:
        return asked
    return turns[: -len(answered)] if answered and turns[-len(answered) :] == answered else turns


def _traced_calls(result: Fields, export: Fields) -> list[Fields]:
    test = f"{result.get('testIdx')}-{result.get('promptIdx')}"
    for trace in objects(export.get("traces")):
        if trace.get("traceId") == result.get("traceId", "") or trace.get("testCaseId") == test:
            return [
                {"id": step.call_id or step.id, "name": step.tool_name, "arguments": step.arguments}
                | {"output": step.result and step.result.text}
                for step in sorted(spans.spans_in(trace), key=lambda step: step.start)
                if step.kind == "tool"
            ]
    return []
