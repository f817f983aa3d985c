"""Reads a product's traces from files, for `--traces` and for `monitor`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from evalbot.core.disclosure import withholds_product_text
from evalbot.core.errors import InputError
from evalbot.files.formats import FORMATS, suffix_of
from evalbot.pipeline.project import Project
from evalbot.redaction.masking import safe_id
from evalbot.traces.fields import trace_id
from evalbot.traces.trace import Fields, Trace

if TYPE_CHECKING:
    from evalbot.traces.importers.source import Skipped, SourceTrace


def stream_product(
    project: Project, paths: Sequence[str], on_skip: Callable[["Skipped"], None]
) -> Iterator["SourceTrace"]:
    """The traces in these files, folders and globs, one at a time. Raises InputError if there are none."""
    from evalbot.traces.importers import stream_traces
    from evalbot.traces.importers.mapping import FieldMapping

    columns = [*project.columns, *project.config.case]
    mapping = FieldMapping.of(project.config.traces)
    file = None
    try:
        for found in stream_traces(paths, columns, on_skip, mapping=mapping):
            if found.file != file:
                file = found.file
                _require_header(found.fields, file, project)
            yield found
    except InputError as error:
        if withholds_product_text(project.config.quote):
            raise error.without_quotation() from None
        raise
    if file is None:
        fix = "Check the step that writes it."
        raise InputError("The input holds no traces.", fix=fix, file=", ".join(paths))


def read_trace_set(project: Project, paths: Sequence[str], warn: Callable[[str], None]) -> list[Trace]:
    """All the traces in these paths. An unreadable one is an error, or the rest would pass without it."""

    def skip(skipped: "Skipped") -> None:
        if skipped.unrelated:
            warn(f"Skipped {skipped}")
            return
        what = f"`{skipped.id}` cannot be judged" if skipped.id else "There is nothing to judge"
        fix = "Check the step that writes it, or pass only what `evalbot import` keeps."
        if skipped.unread_rows:
            fix = (
                "Say where things are with `traces: {map: ...}` in the config. `evalbot import` suggests how."
            )
        raise InputError(f"{what}: {skipped.reason}.", fix=fix, file=skipped.file, line=skipped.line)

    traces: dict[tuple[str, str], Trace] = {}
    warned: set[str] = set()
    for found in stream_product(project, paths, skip):
        for warning in found.warnings:
            if warning not in warned:
                warned.add(warning)
                warn(f"Check the trace at {found.file}:{found.line}, and any like it: {warning}.")
        id = id_of(found.fields, project) or f"{found.file}#{len(traces) + 1}"
        trace = Trace(id, found.fields, found.file, found.line)
        first = traces.setdefault((found.file, id), trace)
        if first is not trace:
            cause = f"Duplicate id `{id}`, first seen at {first.file}:{first.line}."
            raise trace.error(cause, "Give each trace its own, or none.")
    return list(traces.values())


def id_of(fields: Fields, project: Project) -> str:
    """The trace's id, by the most specific `id` that a judge declares. Blank if it has none.

    Reports show it, so an id that is personal data is hashed.
    """
    declared = sorted((judge.id for judge in project.config.judges.values()), key=len, reverse=True)
    for id_fields in [*declared, ("id",)]:
        id = trace_id(fields, id_fields)
        if id:
            return safe_id(id)
    return ""


def _require_header(fields: Fields, file: str, project: Project) -> None:
    """Refuses a table with no header. Its first trace would go unjudged, and be quoted as field names."""
    is_table = FORMATS.get(suffix_of(file)) in ("csv", "tsv", "xlsx")
    if is_table and fields.keys().isdisjoint(project.columns):
        fix = "Start the table with a header, such as `id,input,output`."
        raise InputError("No column has a name that the config reads.", fix=fix, file=file)
