"""JUnit XML: one test case a judge, failing exactly where the gate does."""

from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalbot.core.vocabulary import CELL_NAMES, Status
from evalbot.gate.decide import status_from
from evalbot.gate.report.headline import headline, obstacles
from evalbot.gate.report.items import why
from evalbot.gate.result.change import Goalposts
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.product import ProductResult
from evalbot.report.escaping import one_line

_ELEMENTS = {"blocked": "failure", "undecided": "error"}
_TOTALS = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}


def render_junit(result: GateResult) -> str:
    """The result as XML, with a test case for each judge, the product and the goalposts."""
    suite = Element("testsuite", name=one_line(f"evalbot {result.config}"))
    for judge in result.judges:
        suite.append(_judge_case(result, judge))
    if result.traces:
        suite.append(_product_case(result, result.traces))
    if result.goalposts and result.base and not result.base.unreadable:
        suite.append(_goalposts_case(result, result.goalposts))
    # A finding on the run as a whole belongs to none of the cases above.
    if result.status != "pass" and suite.find(f"*/{_ELEMENTS[result.status]}") is None:
        suite.append(_case("run", result.status, [headline(result)], obstacles(result)))

    for name, path in _TOTALS.items():
        suite.set(name, str(len(suite.findall(path))))
    root = Element("testsuites", {name: suite.attrib[name] for name in ("tests", "failures", "errors")})
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}'


def _judge_case(result: GateResult, judge: JudgeResult) -> Element:
    status = status_from(result.findings_on(judge.name))
    case = _case(judge.name, status, judge.reasons, _judge_details(judge))
    why_skipped = _why_skipped(result, judge)
    if status == "pass" and why_skipped:
        case.insert(0, Element("skipped", message=why_skipped))
    return case


def _why_skipped(result: GateResult, judge: JudgeResult) -> str | None:
    """Why a judge that holds nothing up has not really passed, if it has not."""
    if not judge.gate:
        return "draft"
    if result.findings_on(judge.name):
        return "accepted"
    if judge.status != "pass":
        return "fails as on the base"
    if not judge.counted:
        return "no golden traces"
    return None


def _judge_details(judge: JudgeResult) -> Iterator[str]:
    yield ", ".join(f"{count:,} {cell.replace('_', ' ')}" for cell, count in judge.matrix)
    for waiver in judge.waivers:
        yield f"Waiver {waiver.id}: {waiver.reason}"
    for case in judge.disagreements:
        yield f"{case.severity} {CELL_NAMES[case.cell]} {case.id} at {case.file}:{case.line} {why(case)}"
    for problem in judge.problems:
        yield f"Error on {problem.id}: {problem.cause}"


def _product_case(result: GateResult, product: ProductResult) -> Element:
    status = status_from([finding for finding in result.findings if finding.about == "product"])
    counting = [failure for failure in product.failures if failure.counts]
    details = [f"{failure.severity} {failure.judge} {failure.id}: {why(failure)}" for failure in counting]
    return _case("product traces", status, product.reasons, details)


def _goalposts_case(result: GateResult, goalposts: Goalposts) -> Element:
    status = status_from([finding for finding in result.findings if finding.kind == "goalposts"])
    details = []
    for change in goalposts.changes:
        details.append(" ".join(filter(None, [change.judge, change.id, change.description])))
    return _case("goalposts", status, goalposts.reasons, details)


def _case(name: str, status: Status, reasons: Sequence[str], details: Iterable[str]) -> Element:
    case = Element("testcase", classname="evalbot", name=name)
    if status == "pass":
        body = SubElement(case, "system-out")
    else:
        body = SubElement(case, _ELEMENTS[status], message=one_line("; ".join(reasons)))
    body.text = "\n".join(map(one_line, details))
    return case
