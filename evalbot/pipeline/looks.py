"""The notes that `align` leaves each time that it evaluates an edit on the `test` split."""

import glob
import posixpath
import re

from evalbot.config.files import ConfigFiles
from evalbot.files.text import decode

LOOKS = ".evalbot/looks"
# A whole string, or any one character outside a string that is not a space.
_JSON_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\S')


def read_looks(files: ConfigFiles) -> dict[str, list[str]]:
    """Each note's JSON tokens, by its file name. A note that was only reformatted stays equal."""
    folder = glob.escape(files.resolve(LOOKS))
    looks = {}
    for path in files.tree.glob(f"{folder}/*.json"):
        text = decode(files.tree.read(path) or b"", path)
        looks[posixpath.basename(path)] = _JSON_TOKEN.findall(text)
    return looks
