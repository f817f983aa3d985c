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
    """Scores search systems' runs under the reference's grades and under one judge's."""

    def __init__(self, runs: Sequence[Run], reference: Grades, judge: Grades) -> None:
        self._runs = runs
        self._reference = _by_query(reference)
        self._judge = _by_query(judge)
        self._same_items = reference.keys() == judge.keys()
        self._graded = [query for query in self._reference if query in self._judge]
        """The queries that both sides graded."""
        for run in runs:
            self._check_ids(run)

    def measure(self, alpha: float | None) -> Ranks:
        scored = [self._score(run, self._reference, self._judge) for run in self._runs]
        tau = self._tau_on_same_items(scored)
        query_taus = [run.tau_queries for run in scored if run.tau_queries is not None]
        return Ranks(
            tau_systems=_tau(scored),
            tau_queries=median(query_taus) if query_taus else None,
            same_items=self._same_items,
            tau_same_items=tau,
            kind=_kind(alpha, tau),
            runs=sorted(scored, key=lambda run: (-run.ndcg_reference, run.name)),
        )

    def notes(self) -> Iterator[str]:
        asked = {query for run in self._runs for query in run.rankings}
        ungraded = sorted(asked.difference(self._graded))
        yield from naming("Queries left out, not graded by both sides", ungraded)
        top_results = set()
        for run in self._runs:
            unanswered = [query for query in self._graded if query not in run.rankings]
            yield from naming(f"Queries left out of `{run.name}`, which does not answer them", unanswered)
            for query in self._graded:
                top_results |= {(query, id) for id in run.rankings.get(query, ())[:DEPTH]}
        for side, qrels in (("reference", self._reference), ("judge", self._judge)):
            scored_0 = [query for query in self._graded if query in asked and max(qrels[query].values()) <= 0]
            yield from naming(f"Queries scored 0 because the {side} finds nothing relevant", scored_0)
            holes = sorted(f"{query}/{id}" for query, id in top_results if id not in qrels[query])
            yield from naming(f"Top-{DEPTH} results that gain 0 because the {side} did not grade them", holes)

    def _tau_on_same_items(self, scored: Sequence[RunRanks]) -> float | None:
        """Tau across systems, or across queries for a single run, from the items that both sides graded.

        A result with no grade gains 0, so gaps alone could make a perfect judge seem to rank badly.
        """
        if not self._same_items:
            reference = _also_graded_in(self._judge, self._reference)
            judge = _also_graded_in(self._reference, self._judge)
            scored = [self._score(run, reference, judge) for run in self._runs]
        if len(scored) == 1:
            return scored[0].tau_queries
        return _tau(scored)

    def _answered(self, run: Run) -> list[str]:
        return [query for query in self._graded if query in run.rankings]

    def _check_ids(self, run: Run) -> None:
        answered = self._answered(run)
        if not answered:
            cause = f"answers {listed(run.rankings, 3)}, but the graded queries are {listed(self._graded, 3)}"
            raise InputError(f"The run `{run.name}` {cause}.", fix="Use the same query ids in both.")
        if all(self._reference[query].keys().isdisjoint(run.rankings[query]) for query in answered):
            query = answered[0]
            graded = self._reference[query]
            raise InputError(
                f"No result of the run `{run.name}` is graded. For `{query}` it returns "
                f"{listed(run.rankings[query], 3)}, and the reference grades {listed(graded, 3)}.",
                fix="Use the same document ids in both.",
            )

    def _score(self, run: Run, reference: Qrels, judge: Qrels) -> RunRanks:
        queries = []
        for query in self._answered(run):
            # trec_eval scores 0 where nothing is relevant. Dropping that query would flatter a harsh judge.
            by_reference = ndcg(run.rankings[query], reference[query]) or 0.0
            by_judge = ndcg(run.rankings[query], judge[query]) or 0.0
            moved = round(abs(by_judge - by_reference), _DIGITS) >= MOVED
            queries.append(
                QueryScore(query=query, ndcg_reference=by_reference, ndcg_judge=by_judge, moved=moved)
            )
        return RunRanks(
            name=run.name,
            ndcg_reference=fmean(score.ndcg_reference for score in queries),
            ndcg_judge=fmean(score.ndcg_judge for score in queries),
            tau_queries=_tau(queries),
            mean_shift=fmean(score.shift for score in queries),
            queries_moved=sum(score.moved for score in queries),
            queries=sorted(queries, key=lambda score: (-abs(score.shift), score.query)),
        )


def _by_query(grades: Grades) -> Qrels:
    qrels: dict[str, dict[str, int]] = {}
    for (id, query), grade in grades.items():
        qrels.setdefault(query, {})[id] = grade
    return qrels


def _also_graded_in(other: Qrels, qrels: Qrels) -> Qrels:
    """The part of `qrels` that `other` has grades for too."""
    shared = {}
    for query, grades in qrels.items():
        shared[query] = {id: grade for id, grade in grades.items() if id in other.get(query, ())}
    return shared


def _tau(scores: Sequence[QueryScore | RunRanks]) -> float | None:
    return tau_b(
        [round(score.ndcg_reference, _DIGITS) for score in scores],
        [round(score.ndcg_judge, _DIGITS) for score in scores],
    )


def _kind(alpha: float | None, tau: float | None) -> Strengths | None:
    if alpha is None or tau is None:
        return None
    grades_well = alpha >= GOOD_ALPHA
    ranks_well = tau >= GOOD_TAU
    if grades_well and ranks_well:
        return "grades_and_ranks"
    if grades_well:
        return "grades_only"
    if ranks_well:
        return "ranks_only"
    return "neither"
