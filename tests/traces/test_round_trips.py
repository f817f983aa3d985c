"""Any conversation, in any shape of messages and any format, reads back the same."""

import json
from random import Random

import pytest

from tests.traces import shapes
from tests.traces.outlines import imported_rows, outline
from tests.traces.sources import SOURCES, Run

CONVERSATIONS = 3


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_a_random_conversation_reads_back_the_same(tmp_path, shape, source):
    random = Random(f"{shape} {source}")
    runs = [Run(f"run-{n}", shape, random) for n in range(CONVERSATIONS)]
    traces = imported_rows(tmp_path, [row for run in runs for row in SOURCES[source](run)])
    assert sorted(trace["id"] for trace in traces) == sorted(run.id for run in runs)
    for run in runs:
        (messages,) = (trace["messages"] for trace in traces if trace["id"] == run.id)
        messages = json.loads(messages) if isinstance(messages, str) else messages
        assert outline(messages) == shapes.expected_outline(run.turns)
