"""JUnit XML: one test case a judge, failing exactly where the gate does."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalbot.core.vocabulary import CELL_NAMES, Status
from evalbot.gate.report import headline
from evalbot.gate.report.items import why
from evalbot.gate.result import GateResult
from evalbot.gate.result.judge import JudgeResult
from evalbot.report.escaping import one_line

_ELEMENTS = {"blocked": "failure", "undecided": "error"}


def render_junit(result: GateResult) -> str:
    suite = Element("testsuite", name=one_line(f"evalbot {result.config}"))
    for judge in result.judges:
        status = result.status_of(judge.name)
        case = _case(suite, judge.name, status, judge.reasons, _details(judge))
        role = "draft" if not judge.gate else "fails as on the base" if judge.status != "pass" else ""
        if status == "pass" and (role or not judge.counted):
            case.insert(0, Element("skipped", message=role or "no golden traces"))
    if product := result.traces:
        failures = (f"{f.severity} {f.judge} {f.id}: {why(f)}" for f in product.failures if f.counts)
        _case(suite, "product traces", product.status, product.reasons, failures)
    if (goalposts := result.goalposts) and result.base and not result.base.unreadable:
        changes = (" ".join(filter(None, [c.judge, c.id, c.description])) for c in goalposts.changes)
        status = "blocked" if goalposts.reasons and not goalposts.accepted_by else "pass"
        _case(suite, "goalposts", status, goalposts.reasons, changes)
    if result.status != "pass" and suite.find(f"*/{_ELEMENTS[result.status]}") is None:
        _case(suite, "run", result.status, [headline.headline(result)], headline.obstacles(result))
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in totals.items()}
    root = Element("testsuites", {name: suite.attrib[name] for name in ("tests", "failures", "errors")})
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}'


def _case(
    suite: Element, name: str, status: Status, reasons: Sequence[str], details: Iterable[str]
) -> Element:
    case = SubElement(suite, "testcase", classname="evalbot", name=name)
    if status == "pass":
        body = SubElement(case, "system-out")
    else:
        body = SubElement(case, _ELEMENTS[status], message=one_line("; ".join(reasons)))
    body.text = "\n".join(map(one_line, details))
    return case


def _details(judge: JudgeResult) -> Iterable[str]:
    yield ", ".join(f"{count:,} {cell.replace('_', ' ')}" for cell, count in judge.matrix)
    yield from (f"Waiver {waiver.id}: {waiver.reason}" for waiver in judge.waivers)
    for case in judge.disagreements:
        mistake = f"{case.severity} {CELL_NAMES[case.cell]} {case.id} at {case.file}:{case.line}"
        yield f"{mistake} {why(case)}"
    yield from (f"Error on {problem.id}: {problem.cause}" for problem in judge.problems)
