"""What `test` says of the winner, allowing for how often it has been asked before."""

import glob
import json
import posixpath
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, ValidationError

from evalbot.align.result import BeforeAndAfter, Conclusion, Proof
from evalbot.compare.scoring import worst_first_counts
from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.files.text import decode
from evalbot.gate.budgets import tally
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import identity
from evalbot.pipeline.looks import LOOKS
from evalbot.pipeline.project import Project
from evalbot.stats.binomial import mcnemar_gain_p

# Enough to know the same set again after most of it has changed.
_TRACES_NOTED = 32


class Look(BaseModel):
    """One reading of `test`. Each has a file of its own, so that two branches never conflict."""

    format: Literal[1]
    judge: str
    labels: list[str]
    traces: list[str]
    """Digests of some of the traces' content."""


class Looks:
    """The committed count of the looks at one judge's `test` traces."""

    def __init__(self, project: Project, name: str) -> None:
        self._tree, self._folder = project.tree, project.files.resolve(LOOKS)
        self._noted: set[str] = set()
        judge = project.judge(name)
        held_out = (trace for trace in project.golden(name) if trace.split == "test")
        self._traces = {digest(identity(judge.content(trace)), 8) for trace in held_out}
        labels = [judge.config.reference] if judge.config.reference else list(judge.config.label.field)
        self._look = Look(format=1, judge=name, labels=labels, traces=sorted(self._traces)[:_TRACES_NOTED])

    def note(self, key: object) -> str:
        """Returns the file. A look with the same key is the same look."""
        path = posixpath.join(self._folder, f"{digest([self._look.judge, key])}.json")
        # A pull request that changes a committed look needs acceptance.
        if not (self._tree.exists(path) and self._counts(path)):
            self._tree.write(path, f"{json.dumps(self._look.model_dump())}\n".encode())
        self._noted.add(path)
        return path

    def count(self) -> int:
        committed = self._tree.glob(posixpath.join(glob.escape(self._folder), "*.json"))
        return sum(map(self._counts, self._noted.union(committed)))

    def _counts(self, path: str) -> bool:
        """A look still counts after the judge is renamed, or traces are added."""
        try:
            look = Look.model_validate_json(decode(self._tree.read(path) or b"", path))
        except ValidationError:
            fix = "Restore it from git, or upgrade evalbot if a later version wrote it."
            raise InputError("This is not a note of a look at `test`.", fix=fix, file=path) from None
        is_ours = look.judge == self._look.judge or look.labels == self._look.labels
        return is_ours and not self._traces.isdisjoint(look.traces)


def significance(looks: int) -> float:
    """The p-value that this look must reach. Over any number of looks they add up to 5%."""
    return 0.04 if looks <= 1 else 0.01 / (looks * (looks - 1))


def before_and_after(before: Evidence, after: Evidence) -> BeforeAndAfter:
    was, now = tally(before), tally(after)
    return BeforeAndAfter(
        before=was.matrix, after=now.matrix, severity_before=was.severity, severity_after=now.severity
    )


def prove(before: Evidence, after: Evidence, looks: int) -> Proof:
    """Both have a verdict on the same `test` traces, and `test`'s share of the budget. No waiver counts."""
    config = after.config.model_copy(update={"waivers": {}})
    before, after = replace(before, config=config), replace(after, config=config)
    counts = before_and_after(before, after)
    wrong_before, wrong_after = before.mistakes.keys(), after.mistakes.keys()
    # Copies of one trace share one answer, so they are one piece of evidence.
    fixed, broken = (
        len({identity(before.content(before.counted[id])) for id in ids})
        for ids in (wrong_before - wrong_after, wrong_after - wrong_before)
    )
    p, needed = mcnemar_gain_p(broken, fixed), significance(looks)
    alarms_rose = counts.after.false_alarms > max(counts.before.false_alarms, config.budget.false_alarms)
    is_worse = (
        _fatal_misses(after) > _fatal_misses(before)
        or worst_first_counts(counts.severity_after) > worst_first_counts(counts.severity_before)
        or (alarms_rose and len(wrong_after) > len(wrong_before))
    )
    conclusion: Conclusion = "worse" if is_worse else "gain" if p <= needed else "unproven"
    return Proof(
        **dict(counts), conclusion=conclusion, fixed=fixed, broken=broken, p=p, p_needed=needed, looks=looks
    )


def _fatal_misses(evidence: Evidence) -> int:
    return sum(cost == "FATAL" and evidence.cells[id] == "missed" for id, cost in evidence.mistakes.items())
