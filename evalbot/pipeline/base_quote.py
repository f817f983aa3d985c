"""Holds a change to its base's `quote`, so that it cannot publish text by editing that setting."""

from dataclasses import replace

from evalbot.config.files import ConfigFiles
from evalbot.core.disclosure import stricter_quote
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Quote
from evalbot.files.tree import Unreachable
from evalbot.pipeline.base import BaseSource, project_in
from evalbot.pipeline.project import Project


def with_base_quote(project: Project, base: BaseSource) -> Project:
    """The project, with the stricter of its own `quote` and the base's.

    Call it before reading any trace, since an error can quote one too.
    """
    if project.config.quote == "none":
        return project
    try:
        old = project_in(base.open(), project)
    except (Unreachable, InputError):
        # It may have said `none`.
        return _with_quote(project, "none")
    if old is None:
        return project
    return _with_quote(project, stricter_quote(project.config.quote, old.config.quote))


def quote_on_base(base: BaseSource, config_path: str) -> Quote:
    """The most that the base's config lets a report show, for a caller that has no project of its own."""
    try:
        files = base.open()
        if not files.exists(config_path):
            return "all"
        return ConfigFiles.read(files, config_path).config.quote
    except (Unreachable, InputError):
        return "none"


def _with_quote(project: Project, quote: Quote) -> Project:
    if quote == project.config.quote:
        return project
    config = project.config.model_copy(update={"quote": quote})
    return Project(replace(project.files, config=config), run_python=project.run_python)
