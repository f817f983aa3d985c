"""Calibrating from a table's columns."""

import json

import pytest

RATINGS = """\
id,topic,a,b,c,llm,llm_explanation,answer
007,x,0,0,0,0,,
1e3,x,0,0,1,3,It names the product.,Buy one today
NA,x,0,0,0,3,It sounds right.,
t4,y,2,3,,2,,
t5,y,3,3,3,3.0,,
t6,y,1,1,1,2.5,,
t7,y,1,1,2,,,
t8,y,,,,1,,
"""


@pytest.fixture
def calibrate(project):
    def run(*args, table=RATINGS, reference="a,b,c", judge="llm", report="json", file="ratings.csv"):
        project.write(file, table)
        return project.cli(
            "calibrate", file, "--reference", reference, "--judge", judge, "--format", report, *args
        )

    return run


def test_the_lower_median_is_the_reference_and_rows_are_its_grades(calibrate):
    report = calibrate("--scale", "0-3").json
    pairs = report["judges"][0]["pairs"]
    assert report["schema"] == 1
    assert pairs["table"] == [[1, 0, 0, 2], [0, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    assert (pairs["n"], pairs["exact"], pairs["within_one"], pairs["lean"]) == (5, 0.6, 0.6, 1.2)
    assert pairs["constant"] == {"grade": 0, "exact": 0.6, "within_one": 0.6}


def test_what_is_left_out_is_named_and_never_rounded(calibrate):
    left_out = calibrate().json["judges"][0]["left_out"]
    assert left_out == {"off_scale": {"t6": "2.5"}, "missing": ["t7"], "no_reference": ["t8"]}
    assert "off the scale (1): `t6 = 2.5`" in calibrate(report="text").stdout


def test_a_cell_opens_onto_its_pairs(calibrate):
    (cell,) = calibrate("--cell", "0,3", "--show", "answer").json["judges"][0]["cells"]
    assert [(pair["id"], pair["people_split"], pair["explanation"]) for pair in cell["pairs"]] == [
        ("1e3", True, "It names the product."),
        ("NA", False, "It sounds right."),
    ]
    text = calibrate("--cell", "0,3", "--show", "answer", report="text").stdout
    assert "1e3 · reference `0`, judge `3` · the people split `0`, `0`, `1`" in text
    assert "Buy one today" in text
    assert "No person sides with the judge" in text


def test_a_cut_gives_the_matrix_and_its_cells_open(calibrate):
    judge = calibrate("--fail", "0-1", "--cell", "missed").json["judges"][0]
    assert judge["cut"]["matrix"] == {"caught": 1, "missed": 2, "false_alarms": 0, "cleared": 2}
    assert (judge["cut"]["agreement"], judge["cut"]["always_pass"]) == (0.6, 0.4)
    assert [pair["id"] for pair in judge["cells"][0]["pairs"]] == ["1e3", "NA"]


def test_a_judges_ceiling_is_on_its_own_items(calibrate):
    report = calibrate().json
    theirs = report["judges"][0]["ceiling"]
    same_items = "".join(RATINGS.splitlines(keepends=True)[:6])
    assert (report["ceiling"]["n"], theirs["n"]) == (7, 5)
    assert (
        theirs["alpha"] == calibrate(table=same_items).json["ceiling"]["alpha"] != report["ceiling"]["alpha"]
    )
    assert (theirs["disagreements"], theirs["people_split"]) == (2, 1)


def test_a_reference_at_chance_is_called_so(calibrate):
    noise = "a,b,llm\n" + "0,0,0\n0,1,0\n1,0,1\n1,1,1\n" * 10
    sound = noise + "0,0,0\n1,1,1\n" * 40
    assert "no better than chance" in calibrate(table=noise, reference="a,b", report="markdown").stdout
    assert "chance" not in calibrate(table=sound, reference="a,b", report="markdown").stdout


def test_one_rater_has_no_ceiling(calibrate):
    assert calibrate(reference="a").json["ceiling"] is None


def test_one_grade_throughout_is_undefined(calibrate):
    same = {"table": "a,b,llm\n1,1,1\n1,1,1\n", "reference": "a,b"}
    report = calibrate(**same).json
    pairs = report["judges"][0]["pairs"]
    assert [pairs["alpha"], pairs["alpha_interval"], pairs["kappa"], report["ceiling"]["alpha"]] == [None] * 4
    assert "ceiling is undefined" in calibrate(**same, report="text").stdout


@pytest.mark.parametrize("cut", [(), ("--fail", "fail")])
def test_no_constant_judge_comes_first(calibrate, cut):
    rows = ["fail,pass,fail,Fail"] * 4 + ["fail,pass,fail,pass"] + ["pass,pass,fail,fail"] * 10
    table = "\n".join(["a,lenient,harsh,useful", *rows, *["PASS,pass,fail,pass"] * 85])
    outcome = calibrate(
        "--scale", "fail,pass", *cut, table=table, reference="a", judge="lenient,harsh,useful"
    )
    judges = {judge["name"]: judge["pairs"]["exact"] for judge in outcome.json["judges"]}
    assert next(iter(judges)) == "useful"
    assert [judge["separation"] for judge in outcome.json["judges"]] == pytest.approx([0.8 - 10 / 95, 0, 0])
    assert judges["useful"] < judges["lenient"]


def test_filters_keep_any_value_of_one_column_and_all_of_several(calibrate):
    def pairs(*conditions):
        return calibrate("--scale=0-3", *(f"--where={text}" for text in conditions)).json["judges"][0][
            "pairs"
        ]["n"]

    assert [pairs("topic=X"), pairs("topic=x", "topic=y"), pairs("topic=x", "c=1")] == [3, 5, 1]


def test_a_repeated_row_counts_once(calibrate):
    assert calibrate(table=RATINGS + "t5,y,3.0,3,3,3,,\n").json == calibrate().json


def test_a_query_is_the_same_however_its_accent_and_spaces_were_typed(calibrate):
    table = "query,doc_id,rank,a,llm\ncaf\u00e9 bar,d1,1,0,1\n{},d2,2,1,0\n"
    clean, typed = (
        calibrate(table=table.format(query), reference="a").json
        for query in ("caf\u00e9 bar", "cafe\u0301\u00a0bar")
    )
    assert typed == clean
    assert len(typed["judges"][0]["ranks"]["runs"][0]["queries"]) == 1


def test_nested_json_fields(calibrate):
    rows = [(0, 1.0), (1, 1), (1, True)]
    table = "\n".join(json.dumps({"people": {"a": person}, "llm": llm}) for person, llm in rows)
    judge = calibrate(table=table, file="ratings.jsonl", reference="people.a").json["judges"][0]
    assert judge["pairs"]["table"] == [[0, 1], [0, 1]]
    assert judge["left_out"]["off_scale"] == {"line 3": "true"}


def test_a_table_as_a_spreadsheet_saves_it(calibrate):
    header, _, body = RATINGS.replace(",", ";").replace("3.0", "3,0").partition("\n")
    saved = f"Ratings for March\n\n{header.upper()}\n{body};;;;;;;\n".replace("\n", "\r\n").encode("utf-16")
    assert calibrate(table=saved).json == calibrate().json


@pytest.mark.parametrize(
    ("args", "changes", "message"),
    [
        ((), {"judge": "lmm"}, "no column `lmm`. Did you mean `llm`?"),
        (
            (),
            {"table": RATINGS + "t5,y,3,3,3,0,,\n"},
            "ratings.csv:10: `llm` grades `t5` twice, as `3.0` and as `0`",
        ),
        ((), {"table": RATINGS + ",y,3,3,3,0,,\n"}, "ratings.csv:10: `id` is blank"),
        ((), {"table": "a,b,c,llm\n"}, "ratings.csv"),
        ((), {"reference": "topic"}, "--scale fail,pass"),
        (("--scale", "3-0"), {}, "not a scale"),
        (("--scale", "0-5000"), {}, "more than 101 grades"),
        (("--scale", "7-9"), {}, "no graded item in common"),
        (("--fail", "0-3"), {}, "does not cut the scale"),
        (("--cell", "0,4"), {}, "`4` is not a grade"),
        (("--cell", "missed"), {}, "With --fail"),
        (("--where", "topic"), {}, "--where COLUMN=VALUE"),
        (("--where", "topic=z"), {}, "No row has `topic` = `z`"),
        (("--position", "a"), {}, "--query"),
    ],
)
def test_bad_input_names_its_cause(calibrate, args, changes, message):
    outcome = calibrate(*args, **changes)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr
