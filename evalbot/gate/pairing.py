"""Finds which of the head's judges takes the place of each of the base's."""

from collections.abc import Mapping

from evalbot.config.schema import Config
from evalbot.gate.evidence import Evidence
from evalbot.gate.goalposts.loosenings import judge_loosenings
from evalbot.gate.lineage import JudgePair, pair_up


def pair_judges(
    base: Mapping[str, Evidence], head: Mapping[str, Evidence], before: Config, after: Config
) -> dict[str, JudgePair]:
    """The pairs, by the base's name. A judge that demands no less may replace another under any name."""
    pairs: dict[str, JudgePair] = {}
    free = dict(head)

    def take(candidates: list[JudgePair]) -> None:
        """Takes, in order, each candidate whose two judges are not paired yet."""
        for pair in candidates:
            if pair.base.name not in pairs and pair.head.name in free:
                del free[pair.head.name]
                pairs[pair.base.name] = pair

    guarded = before.guarded
    guarded_now = after.guarded
    namesakes = [pair_up(base[name], head[name]) for name in base if name in head]
    take([pair for pair in namesakes if pair.base.name in guarded and _loosens_nothing(pair)])

    unpaired = [base[name] for name in base if name in guarded and name not in pairs]
    successors = [free[name] for name in free if name in guarded_now]
    alternatives = [[pair_up(old, new) for new in successors] for old in unpaired]
    for candidates in alternatives:
        take(sorted(filter(_loosens_nothing, candidates), key=_most_alike))
    take(namesakes)
    # What is left was renamed and loosened at once, or else removed.
    for candidates in alternatives:
        related = [pair for pair in candidates if pair.kept and pair.head.name not in base]
        take(sorted(related, key=lambda pair: -len(pair.kept)))
    return pairs


def _loosens_nothing(pair: JudgePair) -> bool:
    return not any(judge_loosenings(pair))


def _most_alike(pair: JudgePair) -> tuple[bool, int]:
    """Sorts first the judge that decides in the same way, and then the one with the fewest new traces."""
    return pair.base.definition != pair.head.definition, len(pair.new)
