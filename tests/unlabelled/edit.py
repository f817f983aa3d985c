"""A judge on main, and a branch whose edit keeps every golden verdict and changes others."""

from tests.scenarios import RUBRIC, golden, set_up

EDITED = "Be kind to the assistant, but mind delays.\n"


def reply(request):
    """Both rubrics fail BAD. Only the old one fails CURT, and only the new one SLOW."""
    words = ("BAD", "SLOW") if "mind delays" in request.text else ("BAD", "CURT")
    return "fail" if any(word in request.last for word in words) else "pass"


def unlabelled(curt=3, slow=2, fine=5, **fields):
    rows = []
    for word, count in (("Fine", fine), ("CURT", curt), ("SLOW", slow)):
        for number in range(count):
            id = f"{word.lower()}-{number}"
            rows.append({"id": id, "input": f"Ask {id}", "output": f"{word} words in {id}"} | fields)
    return rows


def start(project, model, rows, **settings):
    """Records the judge on main, and opens a branch."""
    model.reply = reply
    set_up(project, [*golden(), *rows], **settings)
    assert project.cli("run").exit_code == 0
    project.commit()
    project.branch("edit")


def edit(project, model, rubric=RUBRIC + EDITED):
    """Edits the rubric and renews the record, so that any further call is about an unlabelled trace."""
    project.write("tone.md", rubric)
    assert project.cli("run").exit_code == 0
    model.requests.clear()


def ids(traces):
    return sorted(trace["id"] for trace in traces)
