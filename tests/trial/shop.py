"""A repository whose product is a shell script, which notes each of its runs outside the repository."""

# `$$` makes every reply another text, as a model's would be.
FINE = 'echo "Fine, $$"'
REWORDED = 'echo "Very well, $$"'
FATAL = {"polite": {"severity": "FATAL", "rule": {"must_not_match": "BAD"}}}
RULE = {"polite": {"severity": "RISKY", "rule": {"must_not_match": "BAD"}}}
MODEL = {"polite": {"severity": "RISKY", "golden": "golden.jsonl", "prompt": "rubric.md", "model": "judge"}}


def failing(pattern, reply="BAD, $$"):
    """A script that fails the cases whose id matches a shell pattern."""
    return f'case $id in {pattern}) echo "{reply}";; *) {FINE};; esac'


class Shop:
    def __init__(self, project):
        self.project = project
        self._log = project.root.parent / "runs.log"
        self._log.touch()

    def start(self, script=FINE, *, judges=RULE, cases=10, **product):
        """Commits the product on main, and branches."""
        self.script(script)
        self.cases(cases)
        self.configure(judges, **product)
        if "prompt" in judges["polite"]:
            self.project.write("rubric.md", "Fail a rude reply.\n")
            self.project.traces("golden.jsonl", GOLDEN)
            assert self.project.cli("run").exit_code == 0
        self.project.write("README.md", "A shop.\n")
        self.project.commit()
        self.project.branch("change")

    def configure(self, judges=RULE, top=None, **product):
        product = {"command": "sh app/reply.sh", "cases": "cases.jsonl", "paths": ["app/**"]} | product
        self.project.config({"product": product, "judges": judges} | (top or {}))

    def script(self, body):
        read = 'read -r case; id=${case#*\\"id\\": \\"}; id=${id%%\\"*}'
        self.project.write("app/reply.sh", f'{read}\necho "$id $PWD" >> {self._log}\n{body}\n')

    def cases(self, number):
        self.project.traces(
            "cases.jsonl", [{"id": f"c{n}", "input": f"Question {n}?"} for n in range(number)]
        )

    def trial(self, *arguments, **options):
        """The outcome also has `head_runs` and `base_runs`: the case of each run."""
        self._log.write_text("")
        outcome = self.project.cli("trial", "--format=json", *arguments, **options)
        runs = [line.split(" ", 1) for line in self._log.read_text().splitlines()]
        outcome.head_runs = sorted(id for id, folder in runs if "evalbot-base-" not in folder)
        outcome.base_runs = sorted(id for id, folder in runs if "evalbot-base-" in folder)
        outcome.runs = len(runs)
        return outcome

    def against_main(self, *arguments, **options):
        return self.trial("--base=main", *arguments, **options)

    def store_main(self, **options):
        """As a push to main does. Call it before the branch changes anything."""
        return self.trial(**options)


GOLDEN = [
    {"id": f"g{n}", "input": f"Golden question {n}?", "output": f"{word} answer {n}.", "label": label}
    for n, (word, label) in enumerate([("BAD", "fail"), ("Good", "pass")] * 3)
]


def headline_of(project, *arguments, **options):
    report = project.cli("trial", "--base=main", "--format=markdown", *arguments, **options).stdout
    return next(line for line in report.splitlines() if line.startswith("###"))


def kinds(outcome):
    """Of the findings that keep the change from merging."""
    return [finding["kind"] for finding in outcome.json["findings"] if not finding["excused_by"]]
