"""The public Python API. The names that `evalbot` exports are stable; the rest of the package is not."""

import asyncio
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from pydantic import PrivateAttr
from pydantic_core import to_jsonable_python

from evalbot.core.disclosure import withholds_product_text
from evalbot.core.errors import InputError, JudgeNotAligned, NoVerdict
from evalbot.core.verdicts import Failure, Outcome, Verdict
from evalbot.core.vocabulary import CELLS, Label, Severity
from evalbot.gate.cases import Detail
from evalbot.gate.consent import Consent
from evalbot.gate.result.gate import GateResult, judge_named
from evalbot.gate.result.judge import JudgeResult
from evalbot.judges.base import BaseJudge
from evalbot.llm.cache import Cache
from evalbot.llm.settings import DEFAULT_CONCURRENCY
from evalbot.pipeline.admission import Admission
from evalbot.pipeline.gating import GateRequest, check_gate, run_gate
from evalbot.pipeline.judging import Step, complete
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.pipeline.record_writer import RecordWriter
from evalbot.redaction.masking import mask
from evalbot.traces.trace import GoldenTrace, Trace

if TYPE_CHECKING:
    from pandas import DataFrame

    from evalbot.llm.profiles import Profiles

PathLike = str | os.PathLike[str]
Value = TypeVar("Value")

_RESULT_COLUMNS = ("judge", "id", "split", "label", "verdict", "cell", "severity", "reasoning", "error")
_JUDGEMENT_COLUMNS = ("verdict", "passed", "severity", "reasoning", "error")


class Result(GateResult):
    """What `check` and `run` print as JSON, and beside it what became of each golden trace."""

    _rows: list[dict[str, Any]] | None = PrivateAttr(None)

    def to_pandas(self) -> "DataFrame":
        """One row for each judge and each of its golden traces."""
        if self._rows is None:
            fix = "Use the result that `evalbot.check` or `evalbot.run` returns."
            raise InputError("A result that was read from JSON does not list every trace.", fix=fix)
        return _frame(self._rows, _RESULT_COLUMNS)


@dataclass(frozen=True)
class Judgement:
    """A judge's verdict on one trace. It is truthy if the trace passed."""

    judge: str
    verdict: Label
    reasoning: str | None
    severity: Severity | None
    """None for a pass."""
    failed_checks: list[str] | None = field(default=None, hash=False)
    """Which of a rule's checks it failed."""

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        """So that `assert judgement` cannot pass on a fail."""
        return self.passed


class Judge:
    """A judge from evalbot.yml. Get one from `load_judge`."""

    def __init__(self, project: Project, declared: BaseJudge, golden: Sequence[GoldenTrace]) -> None:
        self.name = declared.name
        self.failure = declared.config.failure
        self._project = project
        self._declared = declared
        self._admission = Admission.of(declared, golden)
        self._slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()
        # Each call has a caller of its own, and must not have to learn again what the endpoint takes.
        self._profiles: dict[str, Profiles] = {}

    def judge(self, trace: Mapping[str, Any]) -> Judgement:
        """Judges one trace. Raises NoVerdict if it is unfinished or the judge fails: neither is a pass."""
        step = self._first_step(trace)
        with _caller(self._project, self._profiles) as caller:
            if not isinstance(step, ModelJob):
                return self._judgement(step, caller)
            [outcome] = _outside_any_loop(lambda: caller.ask([step]))
        return self._judgement(outcome, caller)

    async def judge_async(self, trace: Mapping[str, Any]) -> Judgement:
        """As `judge`, on the running event loop."""
        step = self._first_step(trace)
        slots = self._slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(DEFAULT_CONCURRENCY))
        async with slots:
            with _caller(self._project, self._profiles) as caller:
                if not isinstance(step, ModelJob):
                    return self._judgement(step, caller)
                [outcome] = await caller.ask_async([step])
        return self._judgement(outcome, caller)

    def judge_frame(self, traces: "DataFrame") -> "DataFrame":
        """Judges all rows concurrently. One without a verdict has an `error`, and has not `passed`."""
        if not traces.columns.is_unique:
            raise InputError("Two columns of the DataFrame have the same name.", fix="Rename or drop one.")
        rows = traces.astype(object).where(traces.notna(), None).to_dict("records")
        given = [_trace(_filled_cells(row)) for row in rows]
        self._admission.require_fit(given)
        steps = [self._admission.first_step(trace) for trace in given]
        with _caller(self._project, self._profiles) as caller:
            outcomes = _outside_any_loop(lambda: complete(steps, caller))
        judged = []
        for outcome in outcomes:
            try:
                judgement = self._judgement(outcome, caller)
                judged.append(vars(judgement) | {"passed": judgement.passed})
            except NoVerdict as error:
                judged.append({"passed": False, "error": str(error)})
        return _frame(judged, _JUDGEMENT_COLUMNS).set_axis(traces.index)

    def _first_step(self, fields: Mapping[str, Any]) -> Step:
        if hasattr(fields, "columns"):
            raise InputError("This is a table, not one trace.", fix="Pass it to `judge_frame`.")
        trace = _trace(fields)
        self._admission.require_fit([trace])
        return self._admission.first_step(trace)

    def _judgement(self, outcome: Outcome, caller: ModelCaller) -> Judgement:
        if isinstance(outcome, Verdict):
            severity = self._declared.config.severity if outcome.verdict == "fail" else None
            return Judgement(self.name, outcome.verdict, outcome.reasoning, severity, outcome.failed_checks)
        why = caller.stopped
        if isinstance(outcome, Failure):
            why = outcome.cause
            if outcome.detail:
                why += f": {self._loggable(outcome.detail)}"
        raise NoVerdict(f"`{self.name}` gave no verdict: {why}")

    def _loggable(self, text: str | None) -> str | None:
        """Text that may quote the trace, as far as `quote` lets it into an exception and a job's log."""
        if withholds_product_text(self._project.config.quote):
            return "(withheld in CI; `quote: all` shows it)"
        return text and mask(text)


def load_judge(name: str, config: PathLike = "evalbot.yml", *, require_aligned: bool = True) -> Judge:
    """Raises JudgeNotAligned for a judge that is stale, over its budget or a draft. It makes no call."""
    project = Project.open(config)
    project.select([name])
    if require_aligned:
        result = judge_named(check_gate(project, GateRequest(judges=[name])), name)
        if not result.gate:
            raise JudgeNotAligned(f"`{name}` is a draft. Remove its `gate: false` once it is within budget.")
        if result.status != "pass":
            reasons = "; ".join(result.reasons)
            fix = f"Run `evalbot run --judge {name}`, and follow its advice."
            raise JudgeNotAligned(f"`{name}` is not aligned with its golden traces: {reasons}. {fix}")
    golden: Sequence[GoldenTrace] = ()
    # A program may ship without the golden files of a judge that need not be aligned.
    with suppress(InputError):
        golden = project.golden(name)
    return Judge(project, project.judge(name), golden)


def check(config: PathLike = "evalbot.yml", *, judges: Sequence[str] = ()) -> Result:
    """As `evalbot check`."""
    project = Project.open(config)
    request = GateRequest(judges=judges, detail=Detail(every_trace=True))
    return _with_rows(project, check_gate(project, request))


def run(
    config: PathLike = "evalbot.yml",
    *,
    judges: Sequence[str] = (),
    fresh: bool = False,
    traces: PathLike | Sequence[PathLike] = (),
    base_traces: PathLike | Sequence[PathLike] = (),
    accept: str | Sequence[str] = (),
) -> Result:
    """As `evalbot run`."""
    project = Project.open(config)
    request = GateRequest(
        judges,
        Detail(every_trace=True),
        fresh=fresh,
        writer=RecordWriter.start(project.tree),
        consent=Consent(_each(accept)),
    )
    request = request.with_traces(project, _each(traces), _each(base_traces), warnings.warn)
    with _caller(project) as caller:
        return _with_rows(project, _outside_any_loop(lambda: run_gate(project, request, caller)))


def _each(given: PathLike | Sequence[PathLike]) -> list[str]:
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    return [os.fspath(one) for one in given]


def _with_rows(project: Project, whole: GateResult) -> Result:
    """The result as it is printed, with a row for every golden trace kept beside it."""
    as_printed = [judge.model_copy(update={"agreements": None}) for judge in whole.judges]
    fields: dict[str, Any] = dict(whole, judges=as_printed)
    result = Result.model_construct(**fields)
    result._rows = [row for judge in whole.judges for row in _rows(judge, project.golden(judge.name))]
    return result


def _rows(judge: JudgeResult, golden: Sequence[GoldenTrace]) -> Iterator[dict[str, Any]]:
    """The rows of `Result.to_pandas` for one judge."""
    cases = {case.id: case for case in judge.disagreements}
    cases |= {case.id: case for case in judge.agreements or ()}
    errors = {problem.id: problem.cause for problem in judge.problems}
    verdicts = {cell: verdict for (_, verdict), cell in CELLS.items()}
    labels = {cell: label for (label, _), cell in CELLS.items()}
    for trace in golden:
        row: dict[str, Any] = {
            "judge": judge.name,
            "id": trace.id,
            "split": trace.split,
            "label": trace.label,
        }
        case = cases.get(trace.id)
        if case:
            row |= {"label": labels[case.cell], "verdict": verdicts[case.cell]}
            row |= case.model_dump(include={"cell", "severity", "reasoning"})
        elif trace.counts or (judge.reference and trace.split != "train"):
            row["error"] = errors.get(trace.id, "no current verdict")
        yield row


def _frame(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> "DataFrame":
    if not find_spec("pandas"):
        raise ModuleNotFoundError(
            "This needs pandas, which evalbot's image leaves out: `pip install pandas`."
        )
    import pandas

    kinds = {column: bool if column == "passed" else "str" for column in columns}
    return pandas.DataFrame(rows, columns=list(columns)).astype(kinds)


def _filled_cells(row: Mapping[Any, Any]) -> dict[str, Any]:
    """A DataFrame's row without its empty cells. An empty `output` stays, unless `messages` stands for it."""
    filled = {str(name): value for name, value in row.items() if value is not None}
    if "output" in row and "messages" not in filled:
        filled.setdefault("output", None)
    return filled


def _trace(fields: Mapping[str, Any]) -> Trace:
    try:
        as_json = to_jsonable_python(
            dict(fields), bytes_mode="base64", inf_nan_mode="null", fallback=_from_frame
        )
        return Trace(str(fields.get("id", "given")), as_json)
    except (AttributeError, ValueError) as error:
        fix = 'Pass a mapping of JSON values, such as {"input": ..., "output": ...}.'
        raise InputError(f"This is not a trace: {error}.", fix=fix) from None


def _from_frame(value: Any) -> Any:
    """A JSON value for what a DataFrame holds: NumPy's arrays and numbers, or pandas's own types."""
    if type(value).__name__ in ("Period", "Interval"):
        return str(value)
    return value.tolist()


def _caller(project: Project, profiles: "dict[str, Profiles] | None" = None) -> ModelCaller:
    return ModelCaller(os.environ, Cache(project.files.cache_folder), profiles=profiles)


def _outside_any_loop(work: Callable[[], Value]) -> Value:
    """Does the work where no event loop runs. Notebooks keep one running, and a thread has only one."""
    loop = None
    with suppress(RuntimeError):
        loop = asyncio.get_running_loop()
    if loop is None:
        return work()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()
