"""The command with which a reader sees the text that a shared report withholds. It asks no model."""

import posixpath
import shlex
from collections.abc import Iterator

from evalbot.core.digest import digest
from evalbot.gate.report.items import Reader
from evalbot.gate.result.product import ProductResult
from evalbot.report import blocks as b

_TRACES_ARTIFACT = "evalbot-traces"
_RESULT_ARTIFACT = "evalbot-result"
# gh overwrites no file, so each download gets a new folder.
_NEW_FOLDER = "d=$(mktemp -d) &&"


def trials_name(config: str) -> str:
    """The artifact that holds one config's trials. The keys of its caches start with this too."""
    return f"evalbot-trials-{digest(config, 8)}"


def how_to_open_locally(product: ProductResult, reader: Reader) -> Iterator[b.Block]:
    """A fold with the command, if the failures' text is withheld, or if it blocks a run on GitHub."""
    result = reader.result
    if not product.failures:
        return
    if result.quote != "all" and not any(failure.text for failure in product.failures):
        why = (
            "Their text is withheld, unless the config says `quote: all`. To read it, run this on the branch:"
        )
    elif reader.destination.run_url and product.status == "blocked":
        why = "To open these traces on your machine, run this on the branch:"
    else:
        return
    lines = _for_trials(reader) if result.trial else _for_files(product, reader)
    command = " \\\n  ".join([*lines, "--format html --output evalbot-report.html"])
    yield b.Fold(why, [b.Code(command, "sh")])


def _for_trials(reader: Reader) -> list[str]:
    show = reader.command("show")
    if not reader.destination.run_url:
        return [show]
    download = _download(reader, trials_name(reader.result.config), '"$d"')
    return [f"{_NEW_FOLDER} {download}", f'{show} "$d/trials.json"']


def _for_files(product: ProductResult, reader: Reader) -> list[str]:
    options = [("--traces", file.path) for file in product.files]
    if product.base:
        options += [("--base-traces", path) for path in product.base.paths]
    show = reader.command("show")
    lines = []
    folder = ""
    if reader.destination.run_url:
        download = _download(reader, _RESULT_ARTIFACT, '"$d"')
        lines.append(f"{_NEW_FOLDER} {download}")
        show += f' "$d"/{shlex.quote(posixpath.basename(reader.result.config))}.json'
        if all(path.startswith(f"{_TRACES_ARTIFACT}/") for _, path in options):
            lines.append(_download(reader, _TRACES_ARTIFACT, f'"$d/{_TRACES_ARTIFACT}"'))
            folder = '"$d"/'
    named = " ".join(f"{option} {folder}{shlex.quote(path)}" for option, path in options)
    return [*lines, f"{show} {named}"]


def _download(reader: Reader, artifact: str, folder: str) -> str:
    run = (reader.destination.run_url or "").rpartition("/")[2]
    return f"gh run download {run} --name {artifact} --dir {folder} &&"
