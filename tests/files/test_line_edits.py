"""The quick edit of one line gives the bytes that the general edit gives, or declines."""

import gzip
import io

import pytest

from evalbot.files.editing import REMOVE, append_rows, set_fields
from evalbot.files.editing.json_lines import append_line, set_fields_on_line
from evalbot.files.rows import read_rows

LINES = '{"id":"a","note":"x"}\r\n\n{ "id": "b", "Label": null, "text": "é" }\n{"id": "c"}'
QUICK = [LINES.encode(), LINES.replace("é", "\\u00e9").encode(), LINES.replace("é", "\u2028").encode()]
OTHERS = [
    LINES.encode("cp1252"),
    LINES.encode("utf-16"),
    LINES.encode("utf-8-sig"),
    gzip.compress(LINES.encode(), mtime=0),
    b'{"id": "a"}\r{"id": "b"}\r',
    b'[{"id": "a"},\n{"id": "b"}]',
    b'{\n"id": "a"\n}\n{"id": "b"}\n',
]


@pytest.mark.parametrize("data", QUICK + OTHERS)
def test_it_agrees_with_the_general_edit(data):
    values = {"label": "fail", "notes.curt": "Très\nbref", "note": REMOVE}
    for row in read_rows(io.BytesIO(data), "t.jsonl", ["label"]):
        expected = set_fields(data, "t.jsonl", {row.index: values}, ["label"])
        edited = set_fields_on_line(data, "t.jsonl", row, values, ["label"])
        assert edited or data in OTHERS
        if edited:
            assert edited.data == expected
            assert edited.row == list(read_rows(io.BytesIO(expected), "t.jsonl", ["label"]))[row.index]


@pytest.mark.parametrize("unended", QUICK + OTHERS)
@pytest.mark.parametrize("end", [b"", b"\r\n"])
def test_adding_a_line_agrees_with_the_general_edit(unended, end):
    data = unended + end * (unended in QUICK)
    values = {"id": "d", "text": "Très\nbref"}
    *_, last = read_rows(io.BytesIO(data), "t.jsonl")
    added = append_line(data, "t.jsonl", last, values, ())
    assert added or not (end and unended in QUICK)
    if added:
        assert added.data == append_rows(data, "t.jsonl", [values])
        assert added.row == list(read_rows(io.BytesIO(added.data), "t.jsonl"))[-1]
