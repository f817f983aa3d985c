"""Every workflow that the project runs, or gives to its users, passes both linters."""

import shutil

import pytest

from tests.real.tools import ROOT, run

pytestmark = pytest.mark.container

PATTERNS = (
    ".github/workflows/*.yml",
    "examples/**/workflows/*.yml",
    "evalbot/**/workflows/*.yml",
    "evalbot/**/*workflow*.yml",
)
WORKFLOWS = sorted({str(path.relative_to(ROOT)) for pattern in PATTERNS for path in ROOT.glob(pattern)})


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_actionlint_accepts(workflow):
    run("actionlint", workflow, cwd=ROOT)


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_zizmor_accepts(workflow, tmp_path):
    # zizmor tells a workflow from an action by where the file lies.
    folder = tmp_path / ".github/workflows"
    folder.mkdir(parents=True)
    copy = shutil.copy(ROOT / workflow, folder)
    run("zizmor", "--offline", "--strict-collection", "--config", ROOT / ".github/zizmor.yml", copy)
