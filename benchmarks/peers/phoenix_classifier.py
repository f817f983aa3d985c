"""Phoenix's classifier, with its rate limiter opened up."""

import asyncio
import sys
from pathlib import Path

import pandas
from phoenix.evals import LLM, async_evaluate_dataframe, create_classifier

judge = create_classifier(
    name="apology",
    prompt_template=Path("rubric.md").read_text() + "\n{input}\n{output}",
    llm=LLM(provider="openai", model="judge", initial_per_second_request_rate=1000),
    choices=["pass", "fail"],
)
traces = pandas.read_json("traces.jsonl", lines=True)
judging = async_evaluate_dataframe(traces, [judge], concurrency=int(sys.argv[1]), hide_tqdm_bar=True)
print(sum(score["label"] == "fail" for score in asyncio.run(judging)["apology_score"]))
