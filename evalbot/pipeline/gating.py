"""The whole gate, from a project to its result: collect the evidence, then evaluate it."""

from typing import TYPE_CHECKING

from evalbot.gate.checks.reference import unfit_reason
from evalbot.gate.evaluate import evaluate
from evalbot.gate.result.gate import GateResult, judge_named
from evalbot.pipeline.collect import collect
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest as GateRequest

if TYPE_CHECKING:  # `check` does not load it.
    from evalbot.pipeline.model_caller import ModelCaller


def check_gate(project: Project, request: GateRequest) -> GateResult:
    """Gates the project on its records as they are. It asks no model, and writes nothing."""
    return _gate(project, request, caller=None)


def run_gate(project: Project, request: GateRequest, caller: "ModelCaller") -> GateResult:
    """Asks the models for the verdicts that the records lack, updates the records, and gates."""
    return _gate(project, request, caller)


def _gate(project: Project, request: GateRequest, caller: "ModelCaller | None") -> GateResult:
    evidence = collect(project, request, caller)
    result = evaluate(evidence, request.consent, request.detail)
    product_caller = request.product_caller or caller
    if evidence.product and product_caller:
        from evalbot.pipeline.locating import locate_failures  # A plain `check` does not load it.

        locate_failures(project, result, evidence.product, product_caller)
        if caller:
            result.usage = caller.usage(project.config)
    return result


def distrust(project: Project, reference: str) -> str | None:
    """Why agreeing with this judge shows nothing, by its committed record and those of its own references."""
    judge = judge_named(check_gate(project, GateRequest(judges=[reference])), reference)
    if judge.gate and judge.status == "pass":
        return None
    return unfit_reason(reference, judge.status, gates=judge.gate)
