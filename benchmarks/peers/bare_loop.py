"""The least that a tool on the openai SDK can do: ask about every trace, and keep nothing."""

import asyncio
import json
import sys
from pathlib import Path

from openai import AsyncOpenAI

RUBRIC = Path("rubric.md").read_text()
SCHEMA = {
    "type": "object",
    "properties": {"reasoning": {"type": "string"}, "verdict": {"type": "string", "enum": ["pass", "fail"]}},
    "required": ["reasoning", "verdict"],
    "additionalProperties": False,
}
FORMAT = {"type": "json_schema", "json_schema": {"name": "judgement", "strict": True, "schema": SCHEMA}}


async def main(concurrency: int) -> None:
    client, slots = AsyncOpenAI(), asyncio.Semaphore(concurrency)

    async def judge(trace: dict) -> str:
        shown = f"{trace['input']}\n{trace['output']}"
        messages = [{"role": "system", "content": RUBRIC}, {"role": "user", "content": shown}]
        async with slots:
            reply = await client.chat.completions.create(
                model="judge", messages=messages, response_format=FORMAT
            )
        return json.loads(reply.choices[0].message.content)["verdict"]

    traces = map(json.loads, Path("traces.jsonl").read_text().splitlines())
    print((await asyncio.gather(*map(judge, traces))).count("fail"))


asyncio.run(main(int(sys.argv[1])))
