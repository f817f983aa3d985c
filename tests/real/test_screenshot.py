import struct
import subprocess
import sys

import pytest

from tests.real.tools import ROOT, program

pytestmark = pytest.mark.browser

COMMENT = "> [!CAUTION]\n> Blocked.\n\n<details><summary>Why</summary>\n\none\ntwo\nthree\n\n</details>\n"


def test_the_picture_has_the_width_asked_for_and_grows_when_unfolded(project):
    program("npm")

    def size(*flags):
        script = ROOT / "docs/images/screenshot.py"
        files = [project.write("comment.md", COMMENT), project / "comment.png"]
        subprocess.run(
            [sys.executable, script, *files, "--chromium", program("chromium"), *flags], check=True
        )
        return struct.unpack(">II", files[1].read_bytes()[16:24])

    folded, unfolded = size("--width=400"), size("--width=400", "--open", "--dark")
    assert folded[0] == unfolded[0] == 800
    assert unfolded[1] > folded[1]
