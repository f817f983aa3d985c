"""The part of the calibration report on search: how the systems rank under each side's grades."""

from collections.abc import Sequence

from evalbot.calibrate.ranks import GOOD_ALPHA, GOOD_TAU, MOVED
from evalbot.calibrate.report.figures import figure
from evalbot.calibrate.result import QueryScore, Ranks, RunRanks, Strengths
from evalbot.report.blocks import Block, Drawing, Fold, Paragraph, Section, Table

MOST_QUERIES = 10
MOST_UNFOLDED_RUNS = 10
FEW_SYSTEMS = 5
_SCORE_NAMES = ("reference", "judge", "shift")
_STRENGTHS: dict[Strengths, str] = {
    "grades_and_ranks": "grades well and ranks well",
    "ranks_only": "grades badly but still ranks well",
    "grades_only": "grades well but ranks badly",
    "neither": "grades badly and ranks badly",
}


def ranks_section(ranks: Ranks, alpha: float | None) -> Section:
    blocks = [Paragraph(_strengths(ranks, alpha)), _runs_table(ranks.runs), _scatter(ranks.runs)]
    return Section("Ranks, by nDCG@10", blocks)


def _strengths(ranks: Ranks, alpha: float | None) -> str:
    """Whether the judge grades well and ranks well, and how far that can be trusted."""
    tau = ranks.tau_same_items
    if ranks.kind is None or tau is None:
        return "Whether this judge grades and ranks well cannot be said, because alpha or tau is undefined."
    systems = len(ranks.runs)
    across = f"{systems} systems" if systems > 1 else "queries"
    sentences = [
        f"This judge {_STRENGTHS[ranks.kind]}: alpha is {figure(alpha)} (good from {GOOD_ALPHA}) "
        f"and tau across {across} is {figure(tau)} (good from {GOOD_TAU})."
    ]
    if not ranks.same_items:
        sentences.append("That is on the items that both sides graded.")
        sentences.append("The scores below use all of each side's grades, so the gaps move them too.")
    if systems == 1:
        sentences.append("Ranking systems is an easier job; measuring it takes several runs.")
    elif systems < FEW_SYSTEMS:
        sentences.append("So few systems can fall in the same order by luck.")
    elif ranks.tau_queries is not None and ranks.tau_queries < GOOD_TAU <= tau:
        sentences.append(
            f"Across queries the median tau is only {figure(ranks.tau_queries)}, "
            "so use it to compare systems, not to find a system's weak queries."
        )
    return " ".join(sentences)


def _runs_table(runs: Sequence[RunRanks]) -> Block:
    rows = []
    for run in runs:
        moved = f"{run.queries_moved:,} of {len(run.queries):,}"
        rows.append([f"`{run.name}`", *_scores(run), figure(run.tau_queries), moved])
    table = Table(["run", *_SCORE_NAMES, "tau across queries", f"moved by {MOVED}+"], rows)
    if len(runs) > MOST_UNFOLDED_RUNS:
        return Fold(f"All {len(runs)} runs", [table])
    return table


def _scatter(runs: Sequence[RunRanks]) -> Drawing:
    """On a page, a dot for each query of the chosen run. Elsewhere, the queries that moved most."""
    details = []
    dots = []
    for run in runs:
        words = (
            f"`{run.name}` scores {figure(run.ndcg_reference)} by the reference and {figure(run.ndcg_judge)} "
            f"by the judge. {run.queries_moved:,} of its {len(run.queries):,} queries moved "
            f"by {MOVED} or more."
        )
        details.append([Paragraph(words), _most_moved([run])])
        dots.append([_dot(score) for score in run.queries])
    context = {"runs": runs, "moved": MOVED, "details": details, "dots": dots}
    return Drawing(
        __package__, "scatter.html.j2", context, [_most_moved(runs)], ["scatter.css", "scatter.js"]
    )


def _dot(score: QueryScore) -> dict[str, object]:
    reference = round(score.ndcg_reference, 3)
    return {
        "query": score.query,
        "reference": reference,
        "judge": round(score.ndcg_judge, 3),
        "moved": score.moved,
    }


def _most_moved(runs: Sequence[RunRanks]) -> Table:
    """Each query once, in the run where it moved most."""
    moved = []
    for run in runs:
        where = f" in `{run.name}`" if len(runs) > 1 else ""
        moved += [(score, where) for score in run.queries if score.moved]
    moved.sort(key=lambda each: -abs(each[0].shift))
    rows: dict[str, list[str]] = {}
    for score, where in moved:
        rows.setdefault(score.query, [f"`{score.query}`{where}", *_scores(score)])
    return Table(["queries that moved most", *_SCORE_NAMES], list(rows.values())[:MOST_QUERIES])


def _scores(scored: QueryScore | RunRanks) -> list[str]:
    """One for each of `_SCORE_NAMES`."""
    shift = scored.ndcg_judge - scored.ndcg_reference
    return [figure(scored.ndcg_reference), figure(scored.ndcg_judge), f"{shift:+.3f}"]
