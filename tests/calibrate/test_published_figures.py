"""Figures published for, or recomputed from, public data that people labelled."""

import csv

import pytest
from playwright.sync_api import expect


def four_decimals(value):
    return pytest.approx(value, abs=0.00005)


def report(project, *args):
    outcome = project.cli("calibrate", *args, "--format", "json")
    assert outcome.exit_code == 0, outcome.stderr
    return outcome.json


def llmjudge(project, reference_data, name):
    folder = reference_data / "llmjudge"
    files = "--reference", folder / "human.qrels", "--judge", folder / "judges" / f"{name}.qrels"
    return report(project, *files, "--scale", "0-3")["judges"][0]


@pytest.mark.parametrize(
    ("name", "kappa", "alpha"),
    [("willia-umbrela1", 0.2863, 0.4918), ("NISTRetrieval-instruct0", 0.1877, 0.3819)],
)
def test_llmjudge_kappa_and_alpha(project, reference_data, name, kappa, alpha):
    pairs = llmjudge(project, reference_data, name)["pairs"]
    assert (pairs["n"], pairs["kappa"], pairs["alpha"]) == (4423, four_decimals(kappa), four_decimals(alpha))
    assert pairs["alpha_interval"][0] < alpha < pairs["alpha_interval"][1]


def test_llmjudge_table(project, reference_data):
    pairs = llmjudge(project, reference_data, "willia-umbrela1")["pairs"]
    assert pairs["table"] == [
        [1521, 369, 88, 27],
        [579, 457, 157, 40],
        [189, 280, 270, 69],
        [46, 125, 93, 113],
    ]
    assert (pairs["exact"], pairs["within_one"]) == four_decimals((0.533801, 0.883563))


def test_llmjudge_grades_of_five_are_left_out_where_the_paper_clipped_them(project, reference_data):
    judge = llmjudge(project, reference_data, "RMITIR-llama70B")
    assert judge["pairs"]["n"] == 4421
    assert list(judge["left_out"]["off_scale"].values()) == ["5", "5"]

    folder = reference_data / "llmjudge"
    project.write(
        "clipped.qrels", (folder / "judges/RMITIR-llama70B.qrels").read_text().replace(" 5\n", " 3\n")
    )
    clipped = report(project, "--reference", folder / "human.qrels", "--judge", "clipped.qrels")
    pairs = clipped["judges"][0]["pairs"]
    assert (pairs["kappa"], pairs["alpha"]) == four_decimals((0.2654, 0.4873))


def test_trec_dl19_ranks(project, reference_data):
    folder = reference_data / "trec-dl19"
    files = "--reference", folder / "human.qrels", "--judge", folder / "judges/gpt4o-umbrela.qrels"
    judge = report(project, *files, "--scale", "0-3", "--run", *(folder / "runs").iterdir())["judges"][0]
    runs = {run["name"]: run for run in judge["ranks"]["runs"]}
    with (folder / "published-ndcg10.csv").open() as file:
        published = {row["run"]: float(row["ndcg10"]) for row in csv.DictReader(file)}

    assert len(published) == 37
    assert {name: run["ndcg_reference"] for name, run in runs.items()} == four_decimals(published)
    assert (judge["pairs"]["alpha"], judge["ranks"]["tau_systems"]) == four_decimals((0.596728, 0.915916))
    bm25 = runs["bm25base_p"]
    assert (bm25["tau_queries"], bm25["mean_shift"]) == four_decimals((0.565891, 0.066486))
    assert bm25["queries_moved"] == 20
    assert judge["ranks"]["kind"] == "ranks_only"


def summeval(project, reference_data, *args):
    raters = "--reference", "e0,e1,e2", "--judge", "mistral-v03", "--judge", "gpt-4o"
    return report(project, reference_data / "summeval/ratings.csv", *raters, *args)


def test_summeval_ceiling(project, reference_data):
    ceiling = summeval(project, reference_data, "--where", "aspect=consistency")["ceiling"]
    assert (ceiling["n"], ceiling["alpha"]) == (1600, four_decimals(0.7964))


def test_summeval_prefers_the_useful_judge_though_it_agrees_less(project, reference_data):
    first, second = summeval(project, reference_data, "--where", "aspect=consistency", "--fail", "1-3")[
        "judges"
    ]
    assert (first["name"], list(first["cut"]["matrix"].values())) == ("gpt-4o", [144, 12, 242, 1202])
    assert (second["name"], list(second["cut"]["matrix"].values())) == ("mistral-v03", [9, 147, 40, 1404])
    assert first["cut"]["agreement"] < second["cut"]["agreement"] < second["cut"]["always_pass"]


@pytest.mark.parametrize("rows", [(), ("--where", "aspect=consistency")])
def test_summeval_prefers_it_without_a_cut_too(project, reference_data, rows):
    judges = summeval(project, reference_data, *rows)["judges"]
    assert [judge["name"] for judge in judges] == ["gpt-4o", "mistral-v03"]


@pytest.mark.browser
@pytest.mark.parametrize("width", [1100, 375])
def test_summeval_names_no_best_judge_of_coherence(project, reference_data, browser, width):
    args = "--reference e0,e1,e2 --judge gpt-4o,llama-31 --where aspect=coherence --format html"
    report = project.cli("calibrate", reference_data / "summeval/ratings.csv", *args.split()).stdout
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.set_content(report)
    sentence = page.get_by_text("too close to call on these items, with separations of 0.220 and 0.218")
    expect(sentence).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_real_quepid_book(project, reference_data):
    book = reference_data / "quepid/book.json"
    judge = report(project, book, "--reference", "people", "--judge", "rater05@example.com")["judges"][0]
    assert (judge["pairs"]["n"], judge["pairs"]["exact"]) == (176, 1)
    assert [run["name"] for run in judge["ranks"]["runs"]] == ["position"]
