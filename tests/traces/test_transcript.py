"""What a model is sent for a stored trace, and the trace's fingerprint, are part of the record's format."""

import json
from pathlib import Path

from evalbot.pipeline.project import Project
from evalbot.traces.trace import Trace
from evalbot.traces.transcript import transcript

# Each value, with the text and the fingerprint that evalbot 0.1.0 made of it.
LINES = (Path(__file__).parent / "transcripts-0.1.0.jsonl").read_text(encoding="utf-8").splitlines()
VALUES, TEXTS, FINGERPRINTS = map(list, zip(*map(json.loads, LINES), strict=True))


def test_a_stored_trace_is_laid_out_as_the_release_did():
    assert [transcript(value) for value in VALUES] == TEXTS


def test_a_stored_trace_keeps_its_fingerprint(project):
    project.write("r.md", "Be kind.\n")
    project.traces("g.jsonl", [{"id": 1, "output": "a", "label": "pass"}])
    config = project.config(
        {"model": "m", "judges": {"tone": {"severity": "RISKY", "prompt": "r.md", "golden": "g.jsonl"}}}
    )
    judge = Project.open(config).judge("tone")
    now = [judge.fingerprint(Trace("a", {"messages": value})) for value in VALUES]
    assert [each["trace"] for each in now] == [each["trace"] for each in FINGERPRINTS]
