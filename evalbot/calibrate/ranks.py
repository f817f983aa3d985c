"""Whether a judge's grades lead to the same conclusions about search systems as the reference's."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median

from evalbot.calibrate.ratings import Grades, Run, naming
from evalbot.calibrate.result import QueryScore, Ranks, RunRanks, Strengths
from evalbot.core.errors import InputError, listed
from evalbot.stats.ndcg import DEPTH, ndcg
from evalbot.stats.tau import tau_b

MOVED = 0.1
GOOD_ALPHA = 0.667
GOOD_TAU = 0.8
# Scores that differ only by the order of floating-point sums must tie.
_DIGITS = 12

# Grades by query and document.
Qrels = Mapping[str, Mapping[str, int]]


class Ranking:
    """Runs, under the reference's grades and under one judge's."""

    def __init__(self, runs: Sequence[Run], reference: Grades, judge: Grades) -> None:
        self._runs, self._reference, self._judge = runs, _by_query(reference), _by_query(judge)
        self._same_items = reference.keys() == judge.keys()
        self._graded = [query for query in self._reference if query in self._judge]
        for run in runs:
            self._check_ids(run)

    def measure(self, alpha: float | None) -> Ranks:
        sides = self._reference, self._judge
        scored = fair = [self._score(run, *sides) for run in self._runs]
        # A result with no grade gains 0, so gaps alone could make a perfect judge seem to rank badly.
        if not self._same_items:
            shared = _shared(*sides), _shared(self._judge, self._reference)
            fair = [self._score(run, *shared) for run in self._runs]
        tau = _tau(fair) if fair[1:] else fair[0].tau_queries
        taus = [run.tau_queries for run in scored if run.tau_queries is not None]
        return Ranks(
            tau_systems=_tau(scored),
            tau_queries=median(taus) if taus else None,
            same_items=self._same_items,
            tau_same_items=tau,
            kind=_kind(alpha, tau),
            runs=sorted(scored, key=lambda run: (-run.ndcg_reference, run.name)),
        )

    def notes(self) -> Iterator[str]:
        runs, graded = self._runs, self._graded
        asked = {query for run in runs for query in run.rankings}
        yield from naming("Queries left out, not graded by both sides", sorted(asked.difference(graded)))
        for run in runs:
            unanswered = [query for query in graded if query not in run.rankings]
            yield from naming(f"Queries left out of `{run.name}`, which does not answer them", unanswered)
        top = {(query, id) for run in runs for query in graded for id in run.rankings.get(query, ())[:DEPTH]}
        for side, qrels in (("reference", self._reference), ("judge", self._judge)):
            barren = [query for query in graded if query in asked and max(qrels[query].values()) <= 0]
            yield from naming(f"Queries scored 0 because the {side} finds nothing relevant", barren)
            holes = sorted(f"{query}/{id}" for query, id in top if id not in qrels[query])
            yield from naming(f"Top-{DEPTH} results that gain 0 for want of a grade from the {side}", holes)

    def _check_ids(self, run: Run) -> None:
        answered = [query for query in self._graded if query in run.rankings]
        if not answered:
            cause = f"answers {listed(run.rankings, 3)}, but the graded queries are {listed(self._graded, 3)}"
            raise InputError(f"The run `{run.name}` {cause}.", fix="Use the same query ids in both.")
        if all(self._reference[query].keys().isdisjoint(run.rankings[query]) for query in answered):
            query, graded = answered[0], self._reference[answered[0]]
            raise InputError(
                f"No result of the run `{run.name}` is graded. For `{query}` it returns "
                f"{listed(run.rankings[query], 3)}, and the reference grades {listed(graded, 3)}.",
                fix="Use the same document ids in both.",
            )

    def _score(self, run: Run, reference: Qrels, judge: Qrels) -> RunRanks:
        queries = []
        for query in (query for query in self._graded if query in run.rankings):
            # trec_eval scores a barren query 0. Dropping it would flatter a judge that finds nothing.
            before, after = (ndcg(run.rankings[query], side[query]) or 0.0 for side in (reference, judge))
            moved = round(abs(after - before), _DIGITS) >= MOVED
            queries.append(QueryScore(query=query, ndcg_reference=before, ndcg_judge=after, moved=moved))
        return RunRanks(
            name=run.name,
            ndcg_reference=fmean(score.ndcg_reference for score in queries),
            ndcg_judge=fmean(score.ndcg_judge for score in queries),
            tau_queries=_tau(queries),
            mean_shift=fmean(score.ndcg_judge - score.ndcg_reference for score in queries),
            queries_moved=sum(score.moved for score in queries),
            queries=sorted(queries, key=lambda s: (-abs(s.ndcg_judge - s.ndcg_reference), s.query)),
        )


def _by_query(grades: Grades) -> Qrels:
    qrels: dict[str, dict[str, int]] = {}
    for (id, query), grade in grades.items():
        qrels.setdefault(query, {})[id] = grade
    return qrels


def _shared(qrels: Qrels, other: Qrels) -> Qrels:
    return {q: {id: grade for id, grade in qrels[q].items() if id in other.get(q, ())} for q in qrels}


def _tau(scores: Sequence[QueryScore | RunRanks]) -> float | None:
    return tau_b(
        [round(score.ndcg_reference, _DIGITS) for score in scores],
        [round(score.ndcg_judge, _DIGITS) for score in scores],
    )


def _kind(alpha: float | None, tau: float | None) -> Strengths | None:
    if alpha is None or tau is None:
        return None
    if alpha >= GOOD_ALPHA:
        return "grades_and_ranks" if tau >= GOOD_TAU else "grades_only"
    return "ranks_only" if tau >= GOOD_TAU else "neither"
