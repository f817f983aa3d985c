import io

import pytest
from openpyxl import load_workbook

from tests.files.samples import saved_workbook, workbook
from tests.scenarios import cells, judge, refusal, report

HEADER = ["id", "label", "tool"]
AGREED = [HEADER, ["a", "pass", "pass"], ["b", "fail", "fail"]]
MISSED = ["c", "fail", "pass"]


@pytest.fixture(autouse=True)
def config(project):
    project.config({"judges": {"tone": judge("verdict", golden="*.xlsx")}})


def matrix(project, data):
    project.write("golden.xlsx", data)
    return cells(report(project, "check")["judges"][0])


def test_a_second_sheet_of_traces_is_not_dropped_in_silence(project):
    book = load_workbook(project.write("golden.xlsx", workbook(AGREED, [HEADER, MISSED])))
    assert "`Sheet`, `Sheet1` could each hold the traces" in refusal(project)
    book["Sheet1"].sheet_state = "hidden"
    assert matrix(project, saved_workbook(book)) == (1, 0, 0, 1)


def test_an_empty_template_is_no_rival(project):
    assert matrix(project, workbook([HEADER], AGREED)) == (1, 0, 0, 1)


def test_a_merged_cell_holds_for_each_of_its_rows(project):
    book = load_workbook(io.BytesIO(workbook([*AGREED, MISSED, ["d", None, "pass"]])))
    book.active.merge_cells("B3:B4")
    assert matrix(project, saved_workbook(book)) == (1, 1, 0, 1)


def test_a_formula_that_never_ran_is_not_a_blank_label(project):
    project.write("golden.xlsx", workbook([*AGREED, ["c", "=B3", "pass"]]))
    assert "golden.xlsx:4: Cell B4 holds a formula with no stored result" in refusal(project)
    assert matrix(project, workbook([*AGREED, [*MISSED, "=B3"]])) == (1, 1, 0, 1)


def test_a_workbook_may_be_open_in_excel(project):
    project.write("~$golden.xlsx", b"\x03Ana")
    assert matrix(project, workbook(AGREED)) == (1, 0, 0, 1)
