"""Small files in every format, and the rows that evalbot reads from them."""

import csv
import gzip
import io
import json

from openpyxl import Workbook

from evalbot.files.rows import read_rows

COLUMNS = ("id", "input", "label")
TRACES = [
    {"id": "007", "input": 'señor, say "hi"\nplease', "label": "pass"},
    {"id": "1e3", "input": "a; b", "label": ""},
    {"id": "NA", "input": "plain", "label": "fail"},
]
NAMES = ["t.jsonl", "t.ndjson", "t.json", "t.csv", "t.tsv", "t.xlsx", "t.jsonl.gz", "t.csv.gz", "t.xlsx.gz"]


def rows(data, name, columns=COLUMNS, **options):
    data = data.encode() if isinstance(data, str) else data
    return list(read_rows(io.BytesIO(data), name, columns, **options))


def fields(data, name, columns=COLUMNS):
    return [row.fields for row in rows(data, name, columns)]


def table(traces, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(traces[0]), **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(traces)
    return text.getvalue()


def workbook(*sheets):
    book = Workbook()
    for index, cells in enumerate(sheets):
        sheet = book.create_sheet() if index else book.active
        for row in cells:
            sheet.append(row)
    return saved_workbook(book)


def saved_workbook(book):
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def saved(traces, name):
    if name.endswith(".gz"):
        return gzip.compress(saved(traces, name.removesuffix(".gz")), mtime=0)
    if name.endswith(".xlsx"):
        return workbook([list(traces[0]), *(list(trace.values()) for trace in traces)])
    if name.endswith(".json"):
        return json.dumps(traces, indent=2, ensure_ascii=False).encode()
    if name.endswith("sv"):
        return table(traces, delimiter="\t" if name.endswith(".tsv") else ",").encode()
    return "".join(json.dumps(trace, ensure_ascii=False) + "\n" for trace in traces).encode()
