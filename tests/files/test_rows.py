import csv
import datetime
import gzip
import json
import subprocess
import sys

import pytest

from evalbot.core.errors import InputError
from tests.files.samples import NAMES, TRACES, fields, rows, saved, table, workbook

CSV = table(TRACES)
JSONL = saved(TRACES, "t.jsonl").decode()


@pytest.mark.parametrize("name", NAMES)
def test_every_format_gives_the_same_rows(name):
    assert [(row.index, row.fields) for row in rows(saved(TRACES, name), name)] == list(enumerate(TRACES))


@pytest.mark.parametrize("name", NAMES)
def test_an_empty_file_has_no_rows(name):
    assert rows(b"", name) == []


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.csv"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_windows_files_read_as_the_clean_one(name, mark, encoding):
    text = mark + saved(TRACES, name).decode().replace("\n", "\r\n")
    assert fields(text.encode(encoding), name) == TRACES


@pytest.mark.parametrize("columns", [("id", "input", "label"), ()])
@pytest.mark.parametrize(
    "text",
    [
        table(TRACES, delimiter=";"),
        table(TRACES, delimiter="\t"),
        table(TRACES, quoting=csv.QUOTE_ALL),
        table(TRACES, lineterminator="\r"),
        "sep=;\n" + table(TRACES, delimiter=";"),
        "Golden traces\n\n" + CSV,
        "Golden traces, March;;\n;;\n" + table(TRACES, delimiter=";"),
        CSV + ",,\n\n  \n",
        CSV.replace("label\n", "label,,\n"),
        CSV.replace("1e3", "id,input,label\n1e3"),
        CSV.rstrip(),
        CSV + "Total,,3\n",
        CSV + ",Grand total:,66.7%\n",
    ],
)
@pytest.mark.filterwarnings("ignore:.*row of totals")
def test_tables_as_spreadsheets_save_them(text, columns):
    assert fields(text, "t.csv", columns) == TRACES


@pytest.mark.parametrize(
    "text",
    [
        JSONL,
        json.dumps({"version": 2, "traces": TRACES}),
        json.dumps({"id": "set-1", "traces": TRACES}),
        "\n".join(json.dumps(trace, indent=1) for trace in TRACES),
    ],
)
def test_json_as_people_save_it(text):
    assert fields(text, "t.json") == TRACES


def test_one_trace_is_not_taken_for_a_wrapper_around_its_messages():
    trace = {"messages": [{"role": "user", "content": "hi", "id": "m1"}]}
    assert fields(json.dumps(trace), "t.json") == [trace]


@pytest.mark.parametrize(
    ("name", "data", "lines"),
    [
        ("t.csv", "Title\n\n" + CSV, [4, 6, 7]),
        ("t.json", saved(TRACES, "t.json"), [2, 7, 12]),
        ("t.json", json.dumps({"traces": TRACES}, indent=1), [3, 8, 13]),
        ("t.jsonl", '\n{"id": "a\u2028b"}\n\n{"id": 2}', [2, 4]),
        ("t.xlsx", workbook([["Title"], [], ["id", "label"], [1], [], [2]]), [4, 6]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 9 else "",
)
def test_a_row_knows_the_line_it_starts_on(name, data, lines):
    assert [row.line for row in rows(data, name)] == lines


def test_near_spellings_take_the_callers():
    columns = ["id", "final_label", "labels.tone"]
    assert fields(" ID ,Final Label\n1,x\n", "t.csv", columns) == [{"id": "1", "final_label": "x"}]
    assert fields('{"Labels": {"tone": 1}, "ID": 1, "id": 2}', "t.jsonl", columns) == [
        {"labels": {"tone": 1}, "ID": 1, "id": 2}
    ]


def test_workbook_values_read_as_they_are_shown():
    cells = [3.0, 0.1 + 0.2, True, datetime.datetime(2026, 3, 1), datetime.datetime(2026, 3, 1, 9, 30), None]
    data = workbook([["Read me"], ["first"]], [["id", "b", "c", "d", "e", "f"], cells])
    assert list(fields(data, "t.xlsx")[0].values()) == [
        "3",
        "0.3",
        "true",
        "2026-03-01",
        "2026-03-01T09:30:00",
        "",
    ]


def test_half_an_emoji_becomes_a_replacement_character():
    assert fields(r'{"id": "\ud83d \ud83d\ude00 \\ud83d"}', "t.jsonl") == [{"id": "\ufffd 😀 \\ud83d"}]


def test_markers_inside_a_quoted_cell_are_part_of_the_trace():
    traces = [{"id": "1", "input": "fix\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"}]
    assert fields(table(traces), "t.csv") == traces


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.csv"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_large_cells_and_late_accents_cross_block_ends(name, encoding):
    accents = "ñ" if encoding == "cp1252" else "ñ😀"
    traces = [{"id": str(n), "input": ("x" if n < 6 else accents) * 200_001} for n in range(14)]
    assert fields(saved(traces, name).decode().encode(encoding), name) == traces


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", 'id,input\n1,"open\n2,b\n', ":2: A quote"),
        ("t.csv", 'id,input\n1,"open\n2,"b"\n', ":2: A quote"),
        ("t.csv", "id,input\n1,a\n2,b,c\n", ":3: This row has 3 cells"),
        ("t.csv", "id,label,label\n1,a,b\n", ":1: Columns 2 and 3 of the header have the same name"),
        ("t.csv", "id,Label,LABEL\n1,a,b\n", ":1: Both `Label` and `LABEL`"),
        ("t.csv", "id,label\n<<<<<<< HEAD\n1,a\n=======\n1,b\n>>>>>>> main\n", ":2: .*merge-conflict"),
        ("t.csv", "id,label\n1,a\n".encode("utf-16-le"), ": .*byte-order mark"),
        ("t.csv", workbook([["id"], [1]]), ": "),
        ("t.jsonl", '{"id": 1}\n<<<<<<< HEAD\n', ":2: .*merge-conflict"),
        ("t.jsonl", '{"id": 1}\n{"id": 2', ":2: Invalid JSON"),
        ("t.jsonl", '{"id": 1}\n"text"', ":2: Expected a JSON object"),
        ("t.jsonl", '{"label": "pass", "label": "fail"}', ':1: .*duplicate key "label"'),
        ("t.json", '[{"id": 1},\n{"id": 2,\n<<<<<<< HEAD\n', ":3: .*merge-conflict"),
        ("t.json", '[{"id": 1},\n{"id": 2}', ":2: .*ends too early"),
        ("t.json", '[{"id": 1}\n{"id": 2}]', ":2: Invalid JSON"),
        ("t.json", '[{"id": 1},\n{"a": {\n"b": 1, "b": 2}}]', ":3: .*duplicate key"),
        ("t.jsonl.gz", gzip.compress(JSONL.encode())[:-12], ": .*cut off"),
        ("t.xlsx", CSV, ": .*not an .xlsx"),
        ("t.xlsx", "version https://git-lfs.github.com/spec/v1\n", ": .*Git LFS"),
        ("t.jsonl.gz", "version https://git-lfs.github.com/spec/v1\n", ": .*Git LFS"),
        ("t.csv", f"```csv\n{CSV}```\n", ":1: .*code fence"),
        ("t.json", "```json\n[]\n```\n", ":1: .*code fence"),
        ("t.jsonl", f"// March\n{JSONL}", ":1: .*comments"),
        ("t.parquet", "x", ": .*not a Parquet table"),
        ("t.csv", "id,input,label\n1,Dear team\nplease help,pass\n", ":3: .*line break outside quotes"),
        ("t.csv", "id,label,input\n1,pass,Dear team\nplease help\n", ":3: .*line break outside quotes"),
        ("t.orc", "x", ": .*format"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_broken_file_is_named_with_its_line_and_a_fix(name, data, message):
    with pytest.raises(InputError, match=name + message) as raised:
        rows(data, name)
    assert raised.value.fix


def test_reading_jsonl_loads_no_table_library():
    script = """import io, sys
from evalbot.files.rows import read_rows
import evalbot.traces.importers, evalbot.files.editing
rows = list(read_rows(io.BytesIO(b"{}"), "t.jsonl"))
print(len(rows), {"pandas", "pyarrow", "openpyxl"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 set()\n"


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_exports_joined_with_their_byte_order_marks(quoting):
    parts = (table(part, quoting=quoting).encode("utf-8-sig") for part in (TRACES[:1], TRACES[1:]))
    assert fields(b"".join(parts), "t.csv") == TRACES


def test_a_blank_first_row_is_no_header_where_quoted_cells_follow_a_space():
    text = '"", "", ""\n"id", "output", "label"\n"a", "Sorry, no", "fail"\n'
    assert fields(text.encode(), "t.csv") == [{"id": "a", "output": "Sorry, no", "label": "fail"}]
