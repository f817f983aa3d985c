import datetime
import gzip
import io
import sys

import pandas
import pyarrow
import pytest
from pyarrow.parquet import write_table

from evalbot.core.errors import InputError
from evalbot.files import limits
from tests.files.samples import TRACES, fields, rows
from tests.scenarios import cells, golden, refusal, report, set_up


def parquet(traces):
    data = io.BytesIO()
    pandas.DataFrame(traces).to_parquet(data, row_group_size=100)
    return data.getvalue()


@pytest.fixture
def golden_parquet(project):
    set_up(project, kind="rule", golden="golden.parquet")
    return project.write("golden.parquet", parquet(golden(missed=1)))


def test_values_read_as_in_json():
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [{"name": "look"}]}]
    first = {"ID": 1, "messages": messages, "score": 0.5}
    data = parquet([first | {"at": datetime.datetime(2026, 3, 1, 9)}, {"ID": 2}])
    assert fields(data, "t.parquet") == [
        {"id": 1, "messages": messages, "score": 0.5, "at": "2026-03-01T09:00:00"},
        {"id": 2, "messages": None, "score": None, "at": None},
    ]
    assert fields(gzip.compress(parquet(TRACES)), "t.parquet.gz") == TRACES


def test_every_command_that_only_reads_takes_it(project, golden_parquet):
    assert cells(report(project, "check")["judges"][0]) == (4, 1, 0, 4)
    assert report(project, "run", "--traces", "golden.parquet")["traces"]["total"] == 9
    assert project.cli("monitor", "golden.parquet", "--format=json").json["sample"]["traces"] == 9
    assert len(project.cli("import", "golden.parquet").stdout.splitlines()) == 9
    arguments = "--reference=label --judge=tool --scale=fail,pass --format=json"
    assert project.cli("calibrate", "golden.parquet", *arguments.split()).json["judges"][0]["pairs"]["n"] == 9


@pytest.mark.parametrize("command", ["split", "import golden.jsonl --output golden.parquet"])
def test_it_is_never_edited(project, golden_parquet, command):
    project.traces("golden.jsonl", [{"id": "new", "output": "Hello."}])
    before = golden_parquet.read_bytes()
    assert "does not write it" in refusal(project, *command.split())
    assert golden_parquet.read_bytes() == before


def test_a_message_says_what_is_missing(project, golden_parquet, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "evalbot[parquet]" in refusal(project)


def test_only_a_stream_may_pass_the_limit_on_a_file(monkeypatch):
    data = parquet([{"output": "x" * 100}] * 1000)
    monkeypatch.setattr(limits, "FILE_SIZE", 50_000)
    assert len(rows(data, "t.parquet", unlimited=True)) == 1000
    with pytest.raises(InputError, match="limit"):
        rows(data, "t.parquet")


def test_two_columns_of_one_name_are_refused():
    data = io.BytesIO()
    write_table(pyarrow.table([["a"], ["fail"], ["pass"]], names=["id", "label", "label"]), data)
    with pytest.raises(InputError, match="Columns 2 and 3 of the header have the same name"):
        rows(data.getvalue(), "t.parquet")
