"""What is known of the base: its judges beside the head's, and the goalposts that moved between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from evalbot.config.schema import Config
from evalbot.core.vocabulary import pluralize
from evalbot.gate.cases import Detail
from evalbot.gate.comparison import compare, what_changed
from evalbot.gate.consent import code_for_changes
from evalbot.gate.evidence import Evidence
from evalbot.gate.goalposts.changes import in_words, moved
from evalbot.gate.goalposts.loosenings import loosenings
from evalbot.gate.goalposts.traces import clears_fatal
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result.change import Change, Goalposts
from evalbot.gate.result.finding import AuthorMay
from evalbot.gate.result.gate import BaseRevision
from evalbot.gate.result.judge import Comparison


@dataclass(frozen=True)
class BaseEvidence:
    """The base's config and judges, each beside what the head made of it."""

    revision: BaseRevision
    config: Config | None = None
    """None where the base has no config, or none that can be read."""
    is_broken: bool = False
    """Its files could be fetched, but they hold an error."""
    pairs: Mapping[str, JudgePair | None] = field(default_factory=dict)
    """Each of its judges, by name, beside the head's as committed. None for one that the head removed."""
    lost_looks: Sequence[str] = ()
    """The notes of `align`'s looks at `test` that the head removed or changed."""
    product_changes: Sequence[Change] = ()
    """The goalposts that the head moved in `product` and its cases."""
    runs_python: bool = True
    """Whether this run may run `python` judges. The bot may not."""

    @property
    def author_may(self) -> AuthorMay:
        """Whether the author may accept their own change.

        An admin may where the base is broken, since a lone maintainer must be able to repair it.
        """
        if self.config and self.config.self_accept:
            return "yes"
        if self.is_broken:
            return "if admin"
        return "no"

    @cached_property
    def changes(self) -> dict[str, list[str]]:
        """What differs from the base, in words, for each of the head's judges that the base has too."""
        return {name: what_changed(pair) for name, pair in self._by_head_name.items()}

    def changes_to(self, name: str) -> list[str]:
        """What differs from the base for this judge. Empty also where there is nothing to compare with."""
        if self.config is None or self.revision.unreadable:
            return []
        return self.changes.get(name, ["new judge"])

    def is_unchanged(self, name: str) -> bool:
        """Whether the base has this judge, with the same golden traces and verdicts."""
        return name in self.changes and not self.changes[name]

    def comparison(self, head: Evidence, detail: Detail) -> Comparison | None:
        """How the judge's verdicts moved. None for a judge that the base lacks."""
        pair = self._by_head_name.get(head.name)
        if pair is None:
            return None
        return compare(replace(pair, head=head), detail)

    def passes(self, name: str) -> set[str]:
        """The judge's traces that the base counts as a pass too."""
        pair = self._by_head_name.get(name)
        if pair is None:
            return set()
        return {now.id for old, now in pair.kept if old.label == "pass"}

    def moved_goalposts(self, config: Config, judges: Sequence[Evidence]) -> Goalposts:
        """Every way in which the head, with this config and these judges, demands less than the base."""
        changes = list(self._loosenings(config, {judge.name: judge for judge in judges}))
        code = None
        if changes and not self._hides_changes:
            code = code_for_changes(changes)
        return Goalposts(changes=changes, code=code, reasons=in_words(changes))

    def _loosenings(self, config: Config, head: Mapping[str, Evidence]) -> Iterator[Change]:
        """Each moved goalpost: in the judges, in the product, and in `align`'s notes."""
        if self.revision.unreadable:
            # Nothing can be compared, so the acceptance covers all that the head demands.
            demands = [config.settings(), *map(_demands_of, head.values())]
            yield moved("base_unreadable", "the base cannot be read, so any goalpost may have moved", demands)
            return
        if self.config is None:
            return
        pairs = {name: pair and replace(pair, head=head[pair.head.name]) for name, pair in self.pairs.items()}
        yield from loosenings(self.config, config, pairs)
        yield from self.product_changes
        # With fewer looks on record, `align` would ask less of the next edit.
        if self.lost_looks:
            looks = pluralize(len(self.lost_looks), "look")
            description = f"{looks} at `test` removed from `.evalbot/looks/`, or changed"
            yield moved("look_removed", description, list(self.lost_looks))

    @property
    def _hides_changes(self) -> bool:
        """Whether a skipped judge has a new pass, for which only its verdict says if it needs acceptance."""
        if self.runs_python:
            return False
        skipped = [pair for pair in self._by_head_name.values() if pair.head.config.runs_code]
        return any(clears_fatal(pair, trace) for pair in skipped for trace in pair.new)

    @cached_property
    def _by_head_name(self) -> dict[str, JudgePair]:
        return {pair.head.name: pair for pair in self.pairs.values() if pair}


def _demands_of(judge: Evidence) -> object:
    """All that the gate demands of a judge: its definition, and each trace with its label and cell."""
    traces = {}
    for id, trace in judge.counted.items():
        traces[id] = [judge.content(trace), trace.severity, judge.cells.get(id), trace.label]
    return judge.definition, traces
