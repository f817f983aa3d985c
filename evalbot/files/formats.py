"""A file's format, from its name."""

from pathlib import PurePath
from typing import Literal

from evalbot.core.errors import InputError, listed

Format = Literal["jsonl", "json", "csv", "tsv", "xlsx", "parquet"]

STANDARD_INPUT = "standard input"
FORMATS: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}


def suffix_of(name: str) -> str:
    """The extension in lower case, before any `.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def format_of(name: str) -> Format:
    if suffix_of(name) not in FORMATS:
        fix = f"Save the file as one of {listed(FORMATS, len(FORMATS))}, with `.gz` after it if gzipped."
        raise InputError("The name does not end in a format that evalbot reads.", fix=fix, file=name)
    return FORMATS[suffix_of(name)]


def editable_format(name: str) -> Format:
    """The format, which must be one that evalbot writes."""
    if format_of(name) == "parquet":
        fix = "Save the traces as JSON lines with `evalbot import FILE --output FILE.jsonl`, and use those."
        raise InputError("evalbot reads Parquet, but does not write it.", fix=fix, file=name)
    return format_of(name)


def is_lock_file(path: str) -> bool:
    """Whether it is the file that Excel keeps beside an open workbook, with the same extension."""
    return path.rpartition("/")[2].startswith("~$")
