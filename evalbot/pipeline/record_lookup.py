"""Finds the format of a judge's record, and the lines that a renamed judge left behind."""

import glob
from contextlib import suppress

from evalbot.config.files import ConfigFiles
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import NEWEST_FORMAT, RecordFormat
from evalbot.judges.base import ModelJudge
from evalbot.pipeline.record_file import (
    RecordLine,
    probe_record,
    read_format,
    read_record,
    record_path,
    reference_record,
)


def recorded_format(files: ConfigFiles, judge: ModelJudge) -> RecordFormat:
    """The format of the judge's record, which it keeps through any edit. With no record, the newest.

    A stage that has no record follows its cascade's.
    """
    owners = [judge.name]
    for name, config in files.config.judges.items():
        if any(stage.judge == judge.name for stage in config.cascade_stages):
            owners.append(name)
    for name in owners:
        found = read_format(files.tree, record_path(files.path, name))
        if found:
            return found
    return max((line.format for line in left_under_an_old_name(files, judge)), default=NEWEST_FORMAT)


def left_under_an_old_name(files: ConfigFiles, judge: ModelJudge) -> list[RecordLine]:
    """A renamed judge's lines. They have its rubric and probe, and are in a record that no judge has."""
    own_parts = judge.common_parts
    found = []
    for path in _unclaimed_records(files):
        with suppress(InputError):
            for line in read_record(files.tree, path).lines:
                if all(line.fingerprint.get(part) == own_parts.get(part) for part in ("rubric", "probe")):
                    found.append(line)
    return found


def _unclaimed_records(files: ConfigFiles) -> list[str]:
    claimed: set[str] = set()
    for name, config in files.config.judges.items():
        records = [name, reference_record(name), *(probe_record(name, probe) for probe in config.probes)]
        claimed.update(record_path(files.path, record) for record in records)
    paths = files.tree.glob(record_path(glob.escape(files.path), "*"))
    return [path for path in paths if path not in claimed]
