"""Work that is done once for all the judges that see the same fields of the same golden traces."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from evalbot.gate.text_index import TextIndex
from evalbot.judges.attachments import has_attachments
from evalbot.judges.base import BaseJudge, ModelJudge
from evalbot.judges.factory import JudgeFactory
from evalbot.pipeline.golden_sets import GoldenSets
from evalbot.traces.drawn import may_hold_marks
from evalbot.traces.trace import GoldenTrace
from evalbot.traces.transcript import omits_text


class GoldenView:
    """Golden traces as one judge sees them: their digests, and an index of their text."""

    def __init__(self, judge: BaseJudge, traces: list[GoldenTrace], examples: list[GoldenTrace]) -> None:
        """`examples` are those of a cascade's stages, which may come from other files."""
        self._judge = judge
        self._traces = traces
        self._digests: dict[str, str | None] = {}
        self.with_omitted_text: set[str] = set()
        """The digested traces of which a judge may miss some text."""
        self.ids = {trace.id for trace in traces}
        self.texts = TextIndex(traces + examples, judge.content)

    def digests(self, counted: Sequence[GoldenTrace]) -> dict[str, str | None]:
        """Each trace's part of the fingerprint. None where it has attachments, which add another part."""
        judge = self._judge
        assert isinstance(judge, ModelJudge)
        undigested = [trace for trace in counted if trace.id not in self._digests]
        for trace in undigested:
            judge.require(trace)
            content = judge.content(trace)
            if has_attachments(content):
                self._digests[trace.id] = None
            else:
                self._digests[trace.id] = judge.digest_of(content)
            if any(map(omits_text, content.values())):
                self.with_omitted_text.add(trace.id)
        return self._digests

    @cached_property
    def has_draws(self) -> bool:
        """Whether any trace may be marked as drawn from production."""
        field_names = set().union(*(trace.fields for trace in self._traces))
        return may_hold_marks(field_names)


class _ViewKey(NamedTuple):
    """All that makes one view differ from another."""

    golden: tuple[str, ...]
    id_fields: tuple[str, ...]
    judge_class: type[BaseJudge]
    shown: tuple[tuple[str, ...], ...]
    """By the judge, and by each of its stages."""
    examples: tuple[int, ...]
    """The identities of its stages' worked examples."""


class GoldenViews:
    """Hands out views, and the same one wherever it would be equal."""

    def __init__(self, golden_sets: GoldenSets, judges: JudgeFactory) -> None:
        self._golden_sets = golden_sets
        self._judges = judges
        self._views: dict[_ViewKey, GoldenView] = {}

    def get(self, name: str, judge: BaseJudge) -> GoldenView:
        """The golden traces of the judge `name`, as `judge` sees them. That is it, or its reference."""
        owner = self._judges.declaration(name).config
        stages = [self._judges.get(stage.judge) for stage in judge.config.cascade_stages]
        examples = self._worked_examples(stages)
        shown = tuple(tuple(each.shown) for each in (judge, *stages))
        key = _ViewKey(owner.golden, owner.id, type(judge), shown, tuple(map(id, examples)))
        if key not in self._views:
            self._views[key] = GoldenView(judge, self._golden_sets.traces(name), examples)
        return self._views[key]

    def _worked_examples(self, stages: Sequence[BaseJudge]) -> list[GoldenTrace]:
        examples = []
        for stage in stages:
            ids = stage.config.example_ids
            if ids:
                examples += [trace for trace in self._golden_sets.traces(stage.name) if trace.id in ids]
        return examples
