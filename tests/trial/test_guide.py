"""The guide's files and commands, as a newcomer would copy them."""

import re
import shlex
import subprocess

from tests.real.tools import ROOT

BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def test_the_guide_leads_from_a_script_to_a_blocked_regression(project):
    exit_codes = []
    printed = ""
    for file, language, text in BLOCK.findall((ROOT / "docs/guide/product.md").read_text()):
        if file:
            project.write(file, text)
        elif language == "text":
            assert " ".join(text.split()) in " ".join(printed.split())
        for line in text.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line)
            if program == "evalbot":
                outcome = project.cli(*arguments, env={"OPENAI_API_KEY": None})
                exit_codes.append(outcome.exit_code)
                printed = outcome.stdout
            elif program == "git":
                project.git(*arguments)
            else:
                subprocess.run(line, shell=True, cwd=project.root, check=True)

    assert exit_codes == [0, 0, 1, 0]
    assert "evalbot/trial@" in project.read(".github/workflows/evalbot.yml")
