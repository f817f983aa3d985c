"""Reads a config's `product:` section, with its cases."""

from evalbot.core.disclosure import quoting_golden_text
from evalbot.core.errors import InputError, listed
from evalbot.files.rows import read_rows
from evalbot.pipeline.product_reader import id_of
from evalbot.pipeline.project import Project
from evalbot.product.cases import Case, case_from_row
from evalbot.product.paths import ProductPaths
from evalbot.product.version import ProductDefinition


def read_definition(project: Project) -> ProductDefinition | None:
    """The config's product, or None if it has none."""
    config = project.config.product
    if config is None:
        return None
    files = project.files
    judges = project.config.judges
    case_files = files.matching(config.cases, ("product", "cases"))
    golden_files = {file for name in judges for file in files.golden(name)}
    rubrics = [files.resolve(judge.rubric_file) for judge in judges.values() if judge.rubric_file]
    paths = ProductPaths(config.paths, files.folder, [project.path, *case_files, *golden_files, *rubrics])
    with quoting_golden_text(project.config.quote):
        cases = _read_cases(project, case_files, golden_files)
    return ProductDefinition(config, files.folder, paths, cases, project.config.traces)


def _read_cases(project: Project, case_files: list[str], golden_files: set[str]) -> list[Case]:
    annotations = {field for judge in project.config.judges.values() for field in judge.annotation_fields}
    cases = []
    places: dict[str, str] = {}
    for file in case_files:
        with project.tree.open(file) as stream:
            rows = list(read_rows(stream, file, project.columns))
        if not rows:
            raise InputError(
                "The file holds no cases.", fix="Add some, or take it out of `cases`.", file=file
            )
        for row in rows:
            id = id_of(row.fields, project)
            if not id:
                fix = f"Give each case an `id`. This one has {listed(row.fields, 12)}."
                raise InputError("The case has no id.", fix=fix, file=file, line=row.line)
            if id in places:
                cause = f"Duplicate id `{id}`, first seen at {places[id]}."
                raise InputError(cause, fix="Give each case its own.", file=file, line=row.line)
            places[id] = f"{file}:{row.line}"
            cases.append(case_from_row(id, row.fields, annotations, is_golden=file in golden_files))
    return cases
