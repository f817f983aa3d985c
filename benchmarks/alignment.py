"""Simulations of `evalbot align`, on a scripted judge and writer that speak real HTTP.

python -m benchmarks.alignment causes [RUNS]    # with the `gepa` package installed, it runs beside align
python -m benchmarks.alignment noise [RUNS]
"""

import json
import re
import sys
import tempfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from random import Random
from statistics import fmean
from types import SimpleNamespace

from evalbot.align.aligning import DEFAULT_MAX_CALLS, align
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from tests.standins.model import Model
from tests.standins.scripted import CONFIG, RUBRIC, ScriptedModel, golden


def aligned(traces, scripted, max_calls=DEFAULT_MAX_CALLS):
    with tempfile.TemporaryDirectory() as name, Model() as server:
        folder, server.reply = Path(name), scripted
        (folder / "evalbot.yml").write_text(CONFIG)
        (folder / "tone.md").write_text(RUBRIC)
        (folder / "golden.jsonl").write_text("".join(f"{json.dumps(trace)}\n" for trace in traces))
        with ModelCaller(server.env, Cache(None), concurrency=4, max_calls=max_calls) as caller:
            return align(Project.open(folder / "evalbot.yml"), "tone", caller)


def split(traces, name):
    return [trace for trace in traces if trace["split"] == name]


def score(prompt, traces, scripted):
    """Mistakes, and FATAL misses, on `test`."""
    wrong = [t for t in split(traces, "test") if scripted.judge(prompt, t["output"]) != t["label"]]
    return len(wrong), sum(trace["severity"] == "FATAL" for trace in wrong)


def by_gepa(traces, scripted, calls, larger_steps):
    """The prompt that gepa ends with, on accuracy, and its calls. Its answers are cached as align's are."""
    import gepa

    answers, written = {}, []

    def evaluate(batch, candidate, capture_traces=False):
        for trace in batch:
            answers[candidate["rubric"], trace["id"]] = scripted.judge(candidate["rubric"], trace["output"])
        verdicts = [answers[candidate["rubric"], trace["id"]] for trace in batch]
        scores = [float(verdict == trace["label"]) for verdict, trace in zip(verdicts, batch, strict=True)]
        return gepa.EvaluationBatch(verdicts, scores, list(batch) if capture_traces else None)

    def mistakes(candidate, judged, components):
        return {
            "rubric": [t for t, right in zip(judged.trajectories, judged.scores, strict=True) if not right]
        }

    def propose(candidate, dataset, components):
        written.append(None)
        topics = Counter(re.search(r"topic:(\w+)", trace["output"])[1] for trace in dataset["rubric"])
        rules = [scripted.rule(topic, [candidate, len(written)]) for topic, _ in topics.most_common(1)]
        return {"rubric": "\n".join([candidate["rubric"], *rules])}

    dev = split(traces, "dev")
    result = gepa.optimize(
        {"rubric": RUBRIC},
        trainset=dev,
        valset=dev,
        adapter=SimpleNamespace(
            evaluate=evaluate, make_reflective_dataset=mistakes, propose_new_texts=propose
        ),
        reflection_minibatch_size=10 if larger_steps else None,
        stop_callbacks=lambda state: len(answers) + len(written) >= calls or state.i > 2000,
        logger=SimpleNamespace(log=lambda message: None),
        seed=scripted.seed,
    )
    return result.best_candidate["rubric"], len(answers) + len(written)


def causes(runs=20, size=300):
    rows, gains, more_fatal = {}, 0, 0
    for seed in range(runs):
        traces, scripted = golden(size, seed), ScriptedModel(seed)
        result = aligned(traces, scripted)
        before = after = score(RUBRIC, traces, scripted)
        if test := result.test:
            before = after = test.before.missed + test.before.false_alarms, test.severity_before["FATAL"]
            if result.can_be_applied:
                after = test.after.missed + test.after.false_alarms, test.severity_after["FATAL"]
            gains += test.conclusion == "gain"
        more_fatal += after[1] > before[1]
        # Every method pays for `test` twice, before and after.
        proof = 2 * len(split(traces, "test"))
        examples = [trace["output"] for trace in Random(seed).sample(split(traces, "train"), 4)]
        found = {
            "the judge as it was": (*before, 0),
            "align": (*after, result.usage.calls),
            "four random examples": (*score("\n".join([RUBRIC, *examples]), traces, scripted), proof),
        }
        for name, batch in (
            {"gepa": False, "gepa, ten traces a step": True}.items() if find_spec("gepa") else ()
        ):
            prompt, calls = by_gepa(traces, scripted, result.usage.calls - proof, batch)
            found[name] = (*score(prompt, traces, scripted), calls + proof)
        for name, figures in found.items():
            rows.setdefault(name, []).append(figures)
    print(f"Simulation: means of {runs} seeded runs on {size} traces.\n")
    print(
        "| method | mistakes on `test` | FATAL misses | calls | runs that halve them |\n|---|---|---|---|---|"
    )
    for name, figures in rows.items():
        mistakes, fatal, calls = map(fmean, zip(*figures, strict=True))
        halved = sum(
            2 * now[0] <= was[0] for now, was in zip(figures, rows["the judge as it was"], strict=True)
        )
        print(f"| {name} | {mistakes:.1f} | {fatal:.1f} | {calls:,.0f} | {halved} |")
    print(f"\nalign claimed a gain in {gains} runs, and missed more FATAL failures in {more_fatal}.")


def noise(runs=200, size=100):
    """Labels are coin tosses, and each prompt changes about a third of the verdicts."""
    results = [
        aligned(golden(size, seed, random_labels=True), ScriptedModel(seed, slips=0.2), 300)
        for seed in range(runs)
    ]
    counts = Counter(result.test.conclusion if result.test else "no winner" for result in results)
    print(f"Simulation: {runs} seeded runs on {size} random labels. {dict(counts)}")


if __name__ == "__main__":
    {"causes": causes, "noise": noise}[sys.argv[1]](*map(int, sys.argv[2:]))
