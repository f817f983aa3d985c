"""The results of evaluation tools: tau-bench, Inspect, DeepEval and OpenAI's Evals."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from evalbot.files.blocks import byte_blocks
from evalbot.files.json_values import parse
from evalbot.files.text import decode
from evalbot.traces.conversation import Turn
from evalbot.traces.conversation.errors import error_message, failure_fields
from evalbot.traces.conversation.messages import grouped
from evalbot.traces.conversation.parts import calls_of
from evalbot.traces.conversation.payloads import logged_turns
from evalbot.traces.fields import lookup, without
from evalbot.traces.importers.source import Found, Skipped, SourceTrace
from evalbot.traces.importers.source_texts import texts_in
from evalbot.traces.importers.steps import Step
from evalbot.traces.importers.times import time_of
from evalbot.traces.trace import Fields, bookkeeping
from evalbot.traces.values import (
    as_object,
    as_string,
    by_plain_key,
    filled,
    first,
    objects,
    one_or_many,
    scalars,
    unpacked,
)

_INSPECT_LOG = "an Inspect log"
_ATTACHMENT = "attachment://"
_DEEPEVAL_TEXT = ("input", "actualoutput", "turns", "testcases")


def tau_bench(row: SourceTrace) -> Iterator[Found]:
    """A trial of tau-bench."""
    trial = row.fields
    if "task_id" not in trial or not isinstance(trial.get("traj"), list):
        return
    key = joined_key(*(trial[part] for part in ("task_id", "trial") if part in trial))
    # `info` is most of the file. Of it, only the task's solution is of use to a judge.
    task = as_object(lookup(trial, "info.task"))
    fields = {"id": key} | without(trial, ("traj", "info"))
    fields |= {f"expected_{name}": task[name] for name in ("actions", "outputs") if name in task}
    fields |= failure_fields(error_message(lookup(trial, "info.error")))
    turns = logged_turns(trial["traj"], "user")
    found = row.trace("tau-bench", key, turns, fields, texts_in(trial["traj"], path=("traj",)))
    if isinstance(found, SourceTrace):
        found.fields = fields | {"messages": found.fields.get("messages", [])}
    yield found


def inspect_log(row: SourceTrace) -> Iterator[Found]:
    """The samples of an Inspect log in JSON."""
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
    run = as_object(log.fields.get("eval"))
    sample = None
    for sample in samples:
        parts = (first(run, "eval_id", "run_id", "task"), sample.get("id"), sample.get("epoch", 1))
        key = as_string(sample.get("uuid")) or joined_key(*parts)
        messages = _resolved(sample.get("messages"), as_object(sample.get("attachments")))
        turns = logged_turns(messages, "user") or logged_turns(sample.get("input"), "user")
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
        source = texts_in(messages, path=("messages",))
        yield SourceTrace(sample, log.file, log.line).trace("inspect", key, turns, filled(fields), source)
    if sample is None:
        yield Skipped(log.file, None, "the Inspect log holds no samples")


def joined_key(*parts: Any) -> str:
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


def deepeval(row: SourceTrace) -> Iterator[Found]:
    """A test case of DeepEval, with one turn or several."""
    case = by_plain_key(row.fields)
    is_case = "metricsdata" in case or "actualOutput" in row.fields
    if (
        not is_case
        or case.keys().isdisjoint(_DEEPEVAL_TEXT)
        or not case.keys().isdisjoint(("output", "messages"))
    ):
        return
    listed = [by_plain_key(turn) for turn in objects(first(case, "turns", "testcases"))] or [case]
    turns = [turn for each in listed for turn in _deepeval_turns(each)]
    metrics = objects(unpacked(case.get("metricsdata")))
    context = [text for each in listed for text in one_or_many(unpacked(each.get("retrievalcontext")) or [])]
    reasons = [as_string(metric.get("reason")) for metric in metrics if metric.get("success") is False]
    fields = {
        "context": context or case.get("context"),
        "name": case.get("name"),
        "verdict": _deepeval_verdict(case, metrics),
        "reason": "\n".join(filter(None, reasons or (as_string(metric.get("reason")) for metric in metrics))),
        "success": case.get("success"),
        "scores": filled({as_string(metric.get("name")): metric.get("score") for metric in metrics}),
        "expected": first(case, "expectedoutput", "expectedoutcome"),
        "expected_tools": case.get("expectedtools"),
        "metadata": scalars(as_object(first(case, "additionalmetadata", "metadata"))),
    }
    fields = filled(fields) | bookkeeping(row.fields)
    source = texts_in({name: value for name, value in row.fields.items() if name != "trace"})
    yield row.trace("deepeval", as_string(case.get("id")), turns, fields, source, row.fields)


def _deepeval_turns(turn: Fields) -> list[Turn]:
    """A turn lists the tools that were called before its words were said."""
    calls = grouped("assistant", calls_of(turn.get("toolscalled")))
    if "role" in turn:
        return calls + logged_turns([{"role": turn["role"], "content": turn.get("content")}], "user")
    return (
        logged_turns(turn.get("input"), "user") + calls + logged_turns(turn.get("actualoutput"), "assistant")
    )


def _deepeval_verdict(case: Fields, metrics: list[Fields]) -> str | None:
    """DeepEval's verdict. It fails a case when a metric could not run, which is no verdict."""
    has_failed_metric = any(metric.get("success") is False and not metric.get("error") for metric in metrics)
    has_error = any(metric.get("error") for metric in metrics)
    success = as_string(case.get("success")).lower()
    if success == "true":
        return "pass"
    if success == "false" and (has_failed_metric or not has_error):
        return "fail"
    return None


def openai_evals(row: SourceTrace) -> Iterator[Step | Skipped]:
    """A line of the record that `oaieval` writes, which has several events for each sample."""
    line = row.fields
    if line.keys() - {"run_id"} == {"final_report"} or "eval_name" in as_object(line.get("spec")):
        yield row.skipped("it describes the run, and is no sample", unrelated=True)
    if not line.keys() >= {"run_id", "event_id", "sample_id", "type", "data"}:
        return
    data = as_object(line["data"])
    run = joined_key(line["run_id"], line["sample_id"])
    step = Step(run, as_string(line["event_id"]), start=time_of(line["event_id"]), format="openai-evals")
    if line["type"] in ("match", "metrics"):
        step.details = without(data, ("sampled", "options", "prompt"))
    else:
        sampled = one_or_many(data.get("sampled"))[:1]  # Any others are alternatives to the first.
        step.record("llm", data.get("prompt"), next(iter(sampled), None))
        step.unread += texts_in(without(data, ("prompt", "sampled")), path=("data",))
        step.details = {"model": data.get("model")}
    yield step
