"""The benchmarks are too slow to run here, but a renamed function must not break one unseen."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


def test_every_benchmark_can_be_imported():
    names = sorted(script.stem for script in BENCHMARKS.glob("*.py"))
    code = f"import sys; sys.path.append('..'); import {', '.join(names)}"
    done = subprocess.run([sys.executable, "-c", code], cwd=BENCHMARKS, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
